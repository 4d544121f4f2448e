// Every function of the header, used rightly and wrongly. It is compiled as C and as C++.
#undef NDEBUG
#include <assert.h>
#include <cuflow.h>
#include <math.h>
#include <string.h>

#define GIVES(call, status, words) assert((call) == (status) && strstr(cuflow_message(), words))

static void find_items(void *found, const char *stage, const char *what, uint64_t count) {
  if (!strcmp(stage, "out") && !strcmp(what, "items")) *(uint64_t *)found = count;
}

static void bad_starts(void) {
  cuflow_run *run;
  const char *unknown[] = {"gian=2", NULL}, *shapeless[] = {"gain", NULL};
  GIVES(cuflow_start("absent.toml", NULL, NULL, 0, &run), CUFLOW_BAD_FLOWGRAPH, "absent.toml");
  assert(run == NULL);
  GIVES(cuflow_start("scale.toml", unknown, NULL, 0, &run), CUFLOW_BAD_FLOWGRAPH, "`gain`?");
  GIVES(cuflow_start("scale.toml", shapeless, NULL, 0, &run), CUFLOW_BAD_ARGUMENT, "NAME=VALUE");
  GIVES(cuflow_start("scale.toml", NULL, "tpu", 0, &run), CUFLOW_BAD_ARGUMENT, "no device `tpu`");
  GIVES(cuflow_start("scale.toml", NULL, "cuda:99", 0, &run), CUFLOW_FAILED, "cannot use the GPU");
  GIVES(cuflow_start("scale.toml", NULL, "\xff", 0, &run), CUFLOW_BAD_ARGUMENT, "UTF-8");
  GIVES(cuflow_start("scale.toml", NULL, NULL, 1 << 20, &run), CUFLOW_BAD_ARGUMENT, "flags");
  GIVES(cuflow_start(NULL, NULL, NULL, 0, &run), CUFLOW_BAD_ARGUMENT, "`path` is null");
  GIVES(cuflow_start("scale.toml", NULL, NULL, 0, NULL), CUFLOW_BAD_ARGUMENT, "`run` is null");
  GIVES(cuflow_wait(NULL, 0), CUFLOW_BAD_ARGUMENT, "`run` is null");
  cuflow_free(NULL);
  cuflow_close(NULL);
}

static void a_whole_run(uint32_t flags) {
  cuflow_run *run;
  cuflow_port *in, *out, *other;
  const char *variables[] = {"gain=2", NULL};
  assert(cuflow_start("scale.toml", variables, "cpu", flags, &run) == CUFLOW_OK);
  assert(!cuflow_open(run, "in", &in) && !cuflow_open(run, "out", &out));
  GIVES(cuflow_open(run, "in", &other), CUFLOW_BAD_ARGUMENT, "taken already");
  GIVES(cuflow_open(run, "outt", &other), CUFLOW_BAD_ARGUMENT, "`out`?");

  cuflow_format format;
  assert(!cuflow_describe(out, &format) && !strcmp(format.dtype, "float32"));
  assert(format.item_len == 2 && format.item_size == 8 && format.rate == 100);
  assert(isnan(format.frequency) && !format.is_source && !format.is_on_gpu);

  float x[] = {1, 2, 3, 4}, y[4];
  size_t count;
  cuflow_window window;
  assert(cuflow_read(out, y, 2, 0, &count) == CUFLOW_TIMED_OUT && count == 0);
  assert(cuflow_lease(out, 0.01, &window) == CUFLOW_TIMED_OUT && window.data == NULL);
  assert(cuflow_wait(run, 0.01) == CUFLOW_TIMED_OUT);
  GIVES(cuflow_write(out, x, 2, 0, &count), CUFLOW_BAD_ARGUMENT, "a sink is read");
  GIVES(cuflow_write(in, NULL, 2, 0, &count), CUFLOW_BAD_ARGUMENT, "`data` is null");
  GIVES(cuflow_commit(in, 1), CUFLOW_BAD_ARGUMENT, "no lease");
  GIVES(cuflow_lease_on(in, NULL, 0, &window), CUFLOW_BAD_ARGUMENT, "host memory");
  assert(!cuflow_lease(in, CUFLOW_FOREVER, &window));
  GIVES(cuflow_commit(in, window.items + 1), CUFLOW_BAD_ARGUMENT, "leased");

  assert(!cuflow_write(in, x, 2, CUFLOW_FOREVER, &count) && count == 2);
  assert(!cuflow_read(out, y, 1, CUFLOW_FOREVER, &count) && count == 1 && y[1] == 4);
  assert(!cuflow_lease(out, CUFLOW_FOREVER, &window) && window.index == 1 && window.items == 1);
  assert(((float *)window.data)[1] == 8 && !cuflow_commit(out, 1));

  double gain = -1;
  GIVES(cuflow_set(run, "gian", &gain, 1), CUFLOW_BAD_FLOWGRAPH, "`gain`?");
  assert(!cuflow_set(run, "gain", &gain, 1) && !cuflow_write(in, x, 2, CUFLOW_FOREVER, &count));
  assert(!cuflow_stop(run) && !cuflow_wait(run, 60) && !cuflow_wait(run, 0));
  assert(cuflow_write(in, x, 2, CUFLOW_FOREVER, &count) == CUFLOW_END && count == 0);
  uint64_t items = 0;
  assert(!cuflow_statistics(run, find_items, &items) && items == 4);

  cuflow_free(run);
  assert(!cuflow_read(out, y, 2, 0, &count) && count == 2 && y[3] == -4);
  assert(cuflow_read(out, y, 2, 0, &count) == CUFLOW_END);
  cuflow_close(in);
  cuflow_close(out);
}

static void a_failure(void) {
  cuflow_run *run;
  cuflow_port *in;
  cuflow_window window;
  assert(!cuflow_start("full.toml", NULL, "cpu", 0, &run) && !cuflow_open(run, "in", &in));
  cuflow_status status;
  while (!(status = cuflow_lease(in, CUFLOW_FOREVER, &window)) &&
         !(status = cuflow_commit(in, window.items))) {
  }
  assert(status == CUFLOW_FAILED);
  for (int twice = 0; twice < 2; ++twice) GIVES(cuflow_wait(run, 60), CUFLOW_FAILED, "No space left");
  cuflow_close(in);
  cuflow_free(run);
}

int main(int argc, char **argv) {
  assert(argc == 2 && !strcmp(cuflow_version(), argv[1]));
  bad_starts();
  a_whole_run(0);
  a_whole_run(CUFLOW_NO_FUSE | CUFLOW_CHECK | CUFLOW_FAIL_ON_LOSS);
  a_failure();
  return 0;
}

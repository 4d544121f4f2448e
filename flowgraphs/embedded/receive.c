// Streams standard input through a flowgraph, to standard output.
#include <cuflow.h>
#include <pthread.h>
#include <stdio.h>

static void *feed(void *port) {
  cuflow_format format;
  cuflow_window room;
  cuflow_describe(port, &format);
  while (cuflow_lease(port, CUFLOW_FOREVER, &room) == CUFLOW_OK) {
    size_t items = fread(room.data, format.item_size, room.items, stdin);
    if (cuflow_commit(port, items) != CUFLOW_OK || items == 0) break;
  }
  cuflow_close(port);
  return NULL;
}

int main(int argc, char **argv) {
  cuflow_run *run;
  cuflow_port *iq, *audio;
  if (cuflow_start(argc > 1 ? argv[1] : "receiver.toml", NULL, NULL, 0, &run) ||
      cuflow_open(run, "iq", &iq) || cuflow_open(run, "audio", &audio)) {
    fprintf(stderr, "%s\n", cuflow_message());
    return 2;
  }
  pthread_t feeder;
  pthread_create(&feeder, NULL, feed, iq);

  cuflow_window got;
  while (cuflow_lease(audio, CUFLOW_FOREVER, &got) == CUFLOW_OK) {
    fwrite(got.data, sizeof(float), got.items, stdout);
    cuflow_commit(audio, got.items);
  }
  cuflow_close(audio);
  pthread_join(feeder, NULL);
  int failed = cuflow_wait(run, CUFLOW_FOREVER) != CUFLOW_OK;
  if (failed) fprintf(stderr, "%s\n", cuflow_message());
  cuflow_free(run);
  return failed;
}

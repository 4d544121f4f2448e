// An ALSA plugin with no hardware, for one channel of int16. It plays into card.raw and records a
// count. At frame 20000 it runs dry, or loses 100 frames; at frame 40000 it is unplugged.

#include <alsa/asoundlib.h>
#include <alsa/pcm_external.h>

#include <algorithm>

namespace {

constexpr snd_pcm_uframes_t XRUN = 20000, LOST = 100, UNPLUGGED = 40000;

snd_pcm_ioplug_t plug;
snd_pcm_ioplug_callback_t callbacks;
FILE *played;
snd_pcm_uframes_t position, prepared_at;
bool has_had_xrun;

bool records() { return plug.stream == SND_PCM_STREAM_CAPTURE; }

snd_pcm_sframes_t pointer(snd_pcm_ioplug_t *) {
    if (plug.state != SND_PCM_STATE_RUNNING && plug.state != SND_PCM_STATE_DRAINING) return 0;
    if (position == XRUN && !has_had_xrun) {
        has_had_xrun = true;
        position += records() ? LOST : 0;
        return -EPIPE;
    }
    return position - prepared_at + (records() ? plug.period_size : 0);
}

snd_pcm_sframes_t transfer(snd_pcm_ioplug_t *, const snd_pcm_channel_area_t *areas,
                           snd_pcm_uframes_t offset, snd_pcm_uframes_t frames) {
    if (position == UNPLUGGED) return -ENODEV;
    frames = std::min(frames, (has_had_xrun ? UNPLUGGED : XRUN) - position);
    int16_t *samples = static_cast<int16_t *>(areas->addr) + offset;
    if (records()) {
        for (snd_pcm_uframes_t n = 0; n < frames; n++) samples[n] = (position + n) % 30000;
    } else {
        fwrite(samples, sizeof *samples, frames, played);
    }
    position += frames;
    return frames;
}

}  // namespace

extern "C" {

SND_PCM_PLUGIN_DEFINE_FUNC(faulty) {
    played = fopen("card.raw", "wb");
    callbacks.start = callbacks.stop = [](snd_pcm_ioplug_t *) { return 0; };
    callbacks.prepare = [](snd_pcm_ioplug_t *) { return prepared_at = position, 0; };
    callbacks.close = [](snd_pcm_ioplug_t *) { return fclose(played); };
    callbacks.pointer = pointer;
    callbacks.transfer = transfer;
    plug.version = SND_PCM_IOPLUG_VERSION;
    plug.name = "faulty";
    plug.flags = SND_PCM_IOPLUG_FLAG_BOUNDARY_WA;
    plug.poll_fd = fileno(played);
    plug.poll_events = POLLIN | POLLOUT;
    plug.callback = &callbacks;
    if (int code = snd_pcm_ioplug_create(&plug, name, stream, mode)) return code;
    const unsigned access = SND_PCM_ACCESS_RW_INTERLEAVED, format = SND_PCM_FORMAT_S16;
    snd_pcm_ioplug_set_param_list(&plug, SND_PCM_IOPLUG_HW_ACCESS, 1, &access);
    snd_pcm_ioplug_set_param_list(&plug, SND_PCM_IOPLUG_HW_FORMAT, 1, &format);
    snd_pcm_ioplug_set_param_minmax(&plug, SND_PCM_IOPLUG_HW_CHANNELS, 1, 1);
    snd_pcm_ioplug_set_param_minmax(&plug, SND_PCM_IOPLUG_HW_RATE, 48000, 48000);
    *pcmp = plug.pcm;
    return 0;
}

SND_PCM_PLUGIN_SYMBOL(faulty)
}

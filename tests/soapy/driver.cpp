// A SoapySDR driver with no hardware. Its arguments, or those in CUFLOW_TEST_RADIO, are:
//
//   folder  where it logs its calls to radio.log, plays rxN.bin and records txN.bin for channel N.
//           With no rxN.bin it gives int16 without end: I is its frequency in MHz, and Q its gain.
//   native  its native format, and `scale` the full scale of that
//   clock   if given, its reads have timestamps
//   step    if given, its rates are multiples of this
//   script  faults, as ITEM:WHAT[:COUNT] joined by `;`. WHAT is overflow or skip, which lose COUNT
//           items with and without saying so; timeout, for COUNT calls; underflow; fail; or throw.

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace {

using Names = std::vector<std::string>;
using SoapySDR::Kwargs;
using SoapySDR::Stream;

// Not a round number, so that transfers end anywhere in a batch.
constexpr size_t PACKET = 997;

struct Fault {
    size_t item = 0;
    std::string what;
    size_t count = 0;
};

SoapySDR::ArgInfoList one_setting(const char *key) {
    SoapySDR::ArgInfo info;
    info.key = key;
    info.options = {"true", "false"};
    return {info};
}

class Radio : public SoapySDR::Device {
    Kwargs args;
    std::ofstream log;
    std::deque<Fault> faults;
    std::vector<std::fstream> files;
    std::map<std::string, double> gains[2];
    double rate = 0, frequency[2] = {};
    size_t item_size = 0, position = 0, underflows = 0;

    template <typename... Words> void note(const Words &...words) {
        std::ostringstream line;
        line.precision(12);
        ((line << ' ' << words), ...);
        log << line.str().substr(1) << std::endl;
    }

    // Gives the code of the fault that is due, or 0 with `items` cut short of the next.
    int meet_fault(size_t &items) {
        items = std::min(items, PACKET);
        while (!faults.empty() && faults.front().item <= position) {
            Fault fault = faults.front();
            if (fault.what == "fail") return SOAPY_SDR_STREAM_ERROR;
            if (fault.what == "throw") throw std::runtime_error("the cable is out");
            if (fault.what == "timeout" && faults.front().count-- > 0) return SOAPY_SDR_TIMEOUT;
            faults.pop_front();
            if (fault.what == "underflow") underflows++;
            if (fault.what == "overflow" || fault.what == "skip") position += fault.count;
            if (fault.what == "overflow") return SOAPY_SDR_OVERFLOW;
        }
        if (!faults.empty()) items = std::min(items, faults.front().item - position);
        return 0;
    }

public:
    explicit Radio(const Kwargs &given) : args(given) {
        args.insert({{"native", "CS16"}, {"scale", "32768"}});
        log.open(args.at("folder") + "/radio.log");
        std::string drivers;
        for (const auto &entry : SoapySDR::Registry::listFindFunctions()) drivers += " " + entry.first;
        note("drivers" + drivers);
        note("open", args["driver"] + (args.count("serial") ? " " + args["serial"] : ""));
        std::istringstream script(args["script"]);
        for (std::string entry; std::getline(script, entry, ';');) {
            std::replace(entry.begin(), entry.end(), ':', ' ');
            Fault fault;
            std::istringstream(entry) >> fault.item >> fault.what >> fault.count;
            faults.push_back(fault);
        }
    }
    ~Radio() override { note("close"); }

    size_t getNumChannels(int) const override { return 2; }
    Names getStreamFormats(int, size_t) const override { return {args.at("native"), "CF32"}; }
    std::string getNativeStreamFormat(int, size_t, double &scale) const override {
        scale = std::stod(args.at("scale"));
        return args.at("native");
    }

    void setSampleRate(int, size_t channel, double wanted) override {
        if (wanted > 100e6) throw std::runtime_error("too fast");
        double step = args.count("step") ? std::stod(args["step"]) : 0;
        rate = step ? step * std::round(wanted / step) : wanted;
        note("rate", channel, wanted);
    }
    double getSampleRate(int, size_t) const override { return rate; }

    // It tunes in steps of 1 kHz up to 2 GHz, and refuses what is below 1 MHz.
    void setFrequency(int, size_t channel, double hertz, const Kwargs &options) override {
        if (hertz < 1e6) throw std::runtime_error("the synthesiser does not lock");
        frequency[channel] = std::min(1e3 * std::round(hertz / 1e3), 2e9);
        note("frequency", channel, hertz);
        if (!options.empty()) note("tune_args", SoapySDR::KwargsToString(options));
    }
    double getFrequency(int, size_t channel) const override { return frequency[channel]; }
    bool hasFrequencyCorrection(int, size_t) const override { return true; }
    void setFrequencyCorrection(int, size_t channel, double ppm) override { note("ppm", channel, ppm); }
    void setBandwidth(int, size_t channel, double hertz) override { note("bandwidth", channel, hertz); }

    Names listGains(int, size_t) const override { return {"AMP", "LNA", "VGA", "TUNER"}; }
    void setGain(int way, size_t channel, double gain) override { setGain(way, channel, "all", gain); }
    void setGain(int, size_t channel, const std::string &name, double gain) override {
        gains[channel][name] = std::min(gain, 60.0);
        note("gain", channel, name, gain);
    }
    double getGain(int way, size_t channel) const override { return getGain(way, channel, "all"); }
    double getGain(int, size_t channel, const std::string &name) const override {
        return gains[channel].at(name);
    }
    bool hasGainMode(int, size_t) const override { return true; }
    void setGainMode(int, size_t channel, bool on) override { note("agc", channel, on); }
    bool hasDCOffsetMode(int, size_t) const override { return true; }
    void setDCOffsetMode(int, size_t channel, bool on) override { note("dc_removal", channel, on); }

    Names listAntennas(int, size_t) const override { return {"RX", "RX2", "TX", "TX/RX"}; }
    void setAntenna(int, size_t channel, const std::string &name) override { note("antenna", channel, name); }
    Names listClockSources() const override { return {"internal", "external"}; }
    void setClockSource(const std::string &name) override { note("clock_source", name); }
    void setMasterClockRate(double hertz) override { note("clock_rate", hertz); }

    SoapySDR::ArgInfoList getSettingInfo() const override { return one_setting("biastee"); }
    SoapySDR::ArgInfoList getSettingInfo(int, size_t) const override { return one_setting("notch"); }
    void writeSetting(const std::string &key, const std::string &value) override {
        note("setting", key, value);
    }
    void writeSetting(int, size_t channel, const std::string &key, const std::string &value) override {
        note("setting", channel, key, value);
    }

    Stream *setupStream(int way, const std::string &format, const std::vector<size_t> &channels,
                        const Kwargs &options) override {
        item_size = SoapySDR::formatToSize(format);
        bool receives = way == SOAPY_SDR_RX;
        for (size_t channel : channels) {
            auto name = args["folder"] + (receives ? "/rx" : "/tx") + std::to_string(channel) + ".bin";
            files.emplace_back(name, std::ios::binary | (receives ? std::ios::in : std::ios::out));
        }
        note("stream", receives ? "rx" : "tx", format);
        if (!options.empty()) note("stream_args", SoapySDR::KwargsToString(options));
        return reinterpret_cast<Stream *>(this);
    }
    int activateStream(Stream *, int, long long, size_t) override { return note("activate"), 0; }
    int deactivateStream(Stream *, int, long long) override { return note("deactivate"), 0; }
    void closeStream(Stream *) override { note("close_stream"); }

    int readStream(Stream *, void *const *buffers, size_t wanted, int &flags, long long &time, long) override {
        if (int code = meet_fault(wanted)) return code;
        size_t items = wanted;
        for (size_t port = 0; port < files.size(); port++) {
            if (files[port].is_open()) {
                files[port].clear();
                files[port].seekg(position * item_size);
                items = files[port].read(static_cast<char *>(buffers[port]), wanted * item_size).gcount() / item_size;
                continue;
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
            auto *parts = static_cast<int16_t *>(buffers[port]);
            for (size_t n = 0; n < items; n++) {
                parts[2 * n] = frequency[port] / 1e6;
                parts[2 * n + 1] = gains[port]["all"];
            }
        }
        flags = args.count("clock") ? SOAPY_SDR_HAS_TIME : 0;
        time = 7'000'000'000 + std::llround(position * 1e9 / rate);
        position += items;
        return items ? int(items) : SOAPY_SDR_TIMEOUT;
    }

    int writeStream(Stream *, const void *const *buffers, size_t items, int &flags, long long, long) override {
        if (int code = meet_fault(items)) return code;
        for (size_t port = 0; port < files.size(); port++) {
            files[port].write(static_cast<const char *>(buffers[port]), items * item_size).flush();
        }
        position += items;
        if (flags & SOAPY_SDR_END_BURST) note("end_burst", position);
        return items;
    }

    int readStreamStatus(Stream *, size_t &, int &, long long &, long) override {
        return underflows ? (underflows--, SOAPY_SDR_UNDERFLOW) : SOAPY_SDR_TIMEOUT;
    }
};

SoapySDR::KwargsList find(const Kwargs &given) {
    Kwargs args = given;
    const char *more = std::getenv("CUFLOW_TEST_RADIO");
    args.merge(SoapySDR::KwargsFromString(more ? more : ""));
    return args.count("folder") ? SoapySDR::KwargsList{args} : SoapySDR::KwargsList{};
}

SoapySDR::Device *make(const Kwargs &args) { return new Radio(args); }

// It also stands in for the drivers that flowgraphs name.
SoapySDR::Registry registered[] = {
    {"bladerf", find, make, SOAPY_SDR_ABI_VERSION}, {"hackrf", find, make, SOAPY_SDR_ABI_VERSION},
    {"rtlsdr", find, make, SOAPY_SDR_ABI_VERSION},  {"test", find, make, SOAPY_SDR_ABI_VERSION},
    {"uhd", find, make, SOAPY_SDR_ABI_VERSION},
};

}  // namespace

#pragma once

#include <atomic>
#include <mutex>
#include <stop_token>

#include "stoa/engine/engine.h"

namespace stoa {

/// Results on standard output, and around them what a person wants to know about each statement.
class Console final : public ResultSink {
 public:
  enum class Report : uint8_t {
    none,
    seconds,  ///< On standard error.
    summary,  ///< Rows and time, on standard output.
  };

  struct Options {
    Report report = Report::none;
    bool progress = false;  ///< A line on standard error that is drawn over and over.
    /// With `progress`: the statement is cancelled when this is set.
    const std::atomic<bool>* interrupted = nullptr;
  };

  explicit Console(Options options);

  /// Calls `work`, which runs the statement that `control` follows.
  void watch(QueryControl& control, const std::function<void()>& work);

  void begin(const ResultInfo& /*info*/) override { has_result_ = true; }
  void write(std::string_view bytes) override;

 private:
  void show_progress(QueryControl& control, const std::stop_token& stop);
  void erase_progress();

  Options options_;
  std::unique_ptr<ByteSink> output_;
  bool has_result_ = false;

  std::mutex mutex_;
  bool shows_progress_ = false;
  bool in_line_ = false;  // Whether the output so far ends inside a line, which progress would wipe.
};

}  // namespace stoa

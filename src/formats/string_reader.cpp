#include "formats/reader.h"

namespace stoa {
namespace {

/// LineAsString, and RawBLOB, in which the whole input is one string.
class StringReader final : public Reader {
 public:
  StringReader(const Format& format, const Target& target)
      : name_(format.name), by_lines_(format.syntax == Syntax::line_as_string), target_(&target) {}

  void open(InputBuffer& input) override {
    target_->require_single_string(name_);
    if (by_lines_) input.start_text();
  }

  [[nodiscard]] size_t row_length(std::string_view text) const override { return by_lines_ ? text.find('\n') + 1 : 0; }

  void parse(const Chunk& chunk, const BatchConsumer& consume) const override {
    RowAssembler rows(*target_, chunk);
    const auto read_strings = [&] {
      for (std::string_view rest = chunk.text; !rest.empty(); rest.remove_prefix(rest.empty() ? 0 : 1)) {
        rows.open(0);
        rows.put_text(take_prefix(rest, by_lines_ ? find_any(rest, 0, '\n') : rest.size()));
        rows.end_row();
      }
    };
    rows.run(read_strings, consume);
  }

  Schema infer(InputBuffer& /*input*/) override { return {{by_lines_ ? "line" : "raw_blob", TypeId::string}}; }

 private:
  std::string_view name_;
  bool by_lines_;
  const Target* target_;
};

}  // namespace

std::unique_ptr<Reader> string_reader(const Format& format, const Target& target) {
  return std::make_unique<StringReader>(format, target);
}

}  // namespace stoa

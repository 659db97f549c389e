#include "stoa/functions/placeholder.h"

#include "functions/call.h"

namespace stoa {
namespace {

class Placeholder final : public BoundFunction {
 public:
  explicit Placeholder(std::string name) : name_(std::move(name)) {}

  [[nodiscard]] Vector execute(Arguments /*arguments*/, size_t /*rows*/) const override {
    throw Error(ErrorCode::bad_arguments, "{} is not allowed here", name_);
  }

  [[nodiscard]] bool is_deterministic() const override { return false; }

 private:
  std::string name_;
};

}  // namespace

ExpressionPtr make_placeholder(std::string name, Type type, std::vector<ExpressionPtr> arguments) {
  auto function = std::make_shared<Placeholder>(name);
  return seal_call({.kind = Expression::Kind::call,
                    .type = std::move(type),
                    .name = std::move(name),
                    .function = std::move(function),
                    .arguments = std::move(arguments)});
}

bool is_placeholder(const Expression& expression) {
  return dynamic_cast<const Placeholder*>(expression.function.get()) != nullptr;
}

}  // namespace stoa

// Splitting text into tokens, and searching it by them.
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/text_search.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

using Text = std::string_view;

class Tokenizer {
 public:
  /// By the name in argument `index`, if there is one. Its parameter is in brackets or else the next argument.
  Tokenizer(const Call& call, size_t index) {
    if (index >= call.size()) return;
    const Text spelled = call.constant_string(index);
    const Text name = spelled.substr(0, spelled.find('('));
    ExpressionPtr parameter = index + 1 < call.size() ? call.argument(index + 1) : nullptr;
    if (name != spelled && spelled.ends_with(')')) {
      parameter = make_constant(spelled.substr(name.size() + 1, spelled.size() - name.size() - 2), TypeId::string);
    }
    if (parameter && parameter->kind != Expression::Kind::constant) call.reject(index + 1, "a constant");
    if (name == "ngrams") {
      kind_ = Kind::ngrams;
      const int64_t length = parameter ? call.cast(parameter, TypeId::int64)->value.as<int64_t>() : 3;
      if (length < 1) throw Error(ErrorCode::bad_arguments, "An n-gram has at least 1 character, not {}", length);
      length_ = static_cast<size_t>(length);
    } else if (name == "splitByString") {
      kind_ = Kind::separated;
      const Type strings = Type::array(TypeId::string);
      const ExpressionPtr list = parameter ? call.cast(parameter, strings) : make_constant(Value::List{" "}, strings);
      for (const Value& separator : list->value.list()) {
        if (separator.text().empty()) throw Error(ErrorCode::bad_arguments, "A separator of tokens cannot be empty");
        separators_.push_back(separator.text());
      }
    } else if (name == "array" && !parameter) {
      kind_ = Kind::separated;
    } else if (name != "splitByNonAlpha" || parameter) {
      throw Error(ErrorCode::bad_arguments, "{} is no tokenizer that {} has", stoa::quoted_text(spelled), call.name())
          .with_hint("There are splitByNonAlpha, splitByString([separators]), ngrams(n) and array.");
    }
  }

  /// Calls `visit(token)` for each token in turn.
  template <typename Visit>
  void split(Text text, const Visit& visit) const {
    if (kind_ == Kind::ngrams) return split_ngrams(text, visit);
    size_t start = 0;
    for (size_t at = 0; at < text.size();) {
      const size_t gap = gap_at(text.substr(at));
      if (gap > 0 && at > start) visit(text.substr(start, at - start));
      at += std::max<size_t>(gap, 1);
      if (gap > 0) start = at;
    }
    if (start < text.size()) visit(text.substr(start));
  }

  /// Whether `token` is one of those of `text`. For words it looks only where the bytes of `token` are.
  [[nodiscard]] bool has(Text text, Text token) const {
    if (kind_ == Kind::words) return std::ranges::all_of(token, is_token_byte) && has_word(text, token);
    bool found = false;
    split(text, [&](Text own) { found = found || own == token; });
    return found;
  }

 private:
  enum class Kind : uint8_t { words, separated, ngrams };

  static bool has_word(Text text, Text word) {
    for (size_t at = 0, skipped = 0; !word.empty() && (skipped = find_text(text.substr(at), word)) != Text::npos;
         ++at) {
      at += skipped;
      const size_t end = at + word.size();
      if ((at == 0 || !is_token_byte(text[at - 1])) && (end == text.size() || !is_token_byte(text[end]))) return true;
    }
    return false;
  }

  /// The bytes of the separator that `rest` starts with, or 0.
  [[nodiscard]] size_t gap_at(Text rest) const {
    if (kind_ == Kind::words) return is_token_byte(rest[0]) ? 0 : 1;
    const auto found = std::ranges::find_if(separators_, [&](Text separator) { return rest.starts_with(separator); });
    return found == separators_.end() ? 0 : found->size();
  }

  template <typename Visit>
  void split_ngrams(Text text, const Visit& visit) const {
    for (size_t left = count_characters(text); left >= length_; --left) {
      visit(text.substr(0, character_bytes(text, length_)));
      text.remove_prefix(character_bytes(text, 1));
    }
  }

  Kind kind_ = Kind::words;
  size_t length_ = 0;
  std::vector<std::string> separators_;
};

Binding bind_tokens(Call& call) {
  call.expect_count(1, 3);
  call.expect(0, call.type(0).is_string(), "a string");
  const auto run = [tokenizer = Tokenizer(call, 1)](Arguments arguments, size_t) {
    Buffer<Text> tokens;
    Buffer<uint32_t> offsets(1, 0);
    for (const Text text : arguments[0].values<Text>()) {
      tokenizer.split(text, [&](Text token) { tokens.push_back(token); });
      offsets.push_back(array_offset(tokens.size()));
    }
    return Vector::array(std::move(offsets), Vector(std::move(tokens), arguments[0].bytes_owner()));
  };
  return Kernel{.type = Type::array(TypeId::string), .run = run, .input_count = 1};
}

Binding bind_ngrams(Call& call) {
  call.expect_count(2);
  call.expect(1, call.type(1).is_integer(), "an integer");
  return call.call("tokens", {call.argument(0), make_constant("ngrams", TypeId::string), call.argument(1)});
}

/// 1 for the strings, which are flat, that have `token`. One pass over all their bytes rules most of them out.
Buffer<uint8_t> flag_token(const Tokenizer& tokenizer, const Vector& strings, Text token) {
  Buffer<uint8_t> flags = flag_containing(strings, token);
  const std::span<const Text> texts = strings.values<Text>();
  for (size_t i = 0; i < flags.size(); ++i) {
    if (flags[i] != 0) flags[i] = static_cast<uint8_t>(!strings.is_null(i) && tokenizer.has(texts[i], token));
  }
  return flags;
}

/// The same for each row of strings or of arrays of them.
Buffer<uint8_t> flag_rows(const Tokenizer& tokenizer, const Vector& values, Text token) {
  if (values.physical() != Physical::array) return flag_token(tokenizer, values, token);
  const Buffer<uint8_t> found = flag_token(tokenizer, values.elements(), token);
  const std::span<const uint32_t> offsets = values.offsets();
  Buffer<uint8_t> flags(values.size());
  for (size_t row = 0; row < flags.size(); ++row) {
    flags[row] =
        static_cast<uint8_t>(std::count(found.begin() + offsets[row], found.begin() + offsets[row + 1], 1) > 0);
  }
  return flags;
}

/// The tokens of the constant string in argument 1, or the elements of the constant array there.
std::vector<std::string> wanted_tokens(const Call& call, const Tokenizer& tokenizer) {
  std::vector<std::string> tokens;
  if (call.type(1).id() != TypeId::array) {
    tokenizer.split(call.constant_string(1), [&](Text token) { tokens.emplace_back(token); });
    return tokens;
  }
  call.expect(1, call.type(1).element().is_string() || call.constant(1).list().empty(), "an array of strings");
  for (const Value& token : call.constant(1).list()) {
    if (!token.is_null()) tokens.push_back(token.text());
  }
  return tokens;
}

template <bool all>
Binding bind_has_tokens(Call& call) {
  call.expect_count(2, 3);
  const Type type = call.type(0);
  call.expect(0, (type.id() == TypeId::array ? type.element() : type).is_string(), "a string or an array of them");
  const Tokenizer tokenizer(call, 2);
  const auto run = [tokenizer, tokens = wanted_tokens(call, tokenizer)](Arguments arguments, size_t rows) {
    const Vector values = arguments[0].flatten_deep();
    Buffer<uint8_t> result(rows, all && !tokens.empty() ? 1 : 0);
    for (const std::string& token : tokens) {
      using Join = std::conditional_t<all, std::bit_and<uint8_t>, std::bit_or<uint8_t>>;
      std::ranges::transform(result, flag_rows(tokenizer, values, token), result.begin(), Join());
    }
    return Vector(std::move(result));
  };
  return Kernel{.type = TypeId::uint8, .run = run, .input_count = 1};
}

template <bool any_case, bool or_null = false>
Binding bind_has_token(Call& call) {
  call.expect_count(2);
  if (call.type(0).is_enum()) call.convert(0, TypeId::string);
  call.expect(0, call.type(0).is_string(), "a string");
  const std::string& token = call.constant_string(1);
  if (!std::ranges::all_of(token, is_token_byte)) {
    if (or_null) return make_constant({}, Type(TypeId::uint8).with_nullable());
    throw Error(ErrorCode::bad_arguments, "A token has only letters and digits, and {} has more",
                stoa::quoted_text(token));
  }
  if (any_case) call.arguments()[0] = call.call("lower", {call.argument(0)});
  const auto run = [words = Tokenizer(call, 2), word = any_case ? to_lower(token) : token](
                       Arguments arguments, size_t) { return Vector(flag_token(words, arguments[0], word)); };
  return Kernel{.type = Type(TypeId::uint8).with_nullable(or_null), .run = run, .input_count = 1};
}

Binding bind_has_phrase(Call& call) {
  call.expect_count(2, 3);
  call.expect(0, call.type(0).is_string(), "a string");
  call.expect(1, call.type(1).is_string(), "a string");
  const Tokenizer tokenizer(call, 2);
  const auto run = [tokenizer, phrase = wanted_tokens(call, tokenizer)](Arguments arguments, size_t rows) {
    if (phrase.empty()) return Vector(Buffer<uint8_t>(rows, 0));
    Buffer<uint8_t> flags = flag_containing(arguments[0], *std::ranges::max_element(phrase, {}, &std::string::size));
    Buffer<Text> tokens;
    for (size_t row = 0; row < rows; ++row) {
      if (flags[row] == 0) continue;
      tokens.clear();
      tokenizer.split(arguments[0].values<Text>()[row], [&](Text token) { tokens.push_back(token); });
      flags[row] =
          static_cast<uint8_t>(std::search(tokens.begin(), tokens.end(), phrase.begin(), phrase.end()) != tokens.end());
    }
    return Vector(std::move(flags));
  };
  return Kernel{.type = TypeId::uint8, .run = run, .input_count = 1};
}

}  // namespace

void register_tokens(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("tokens", bind_tokens,
             "`tokens(text[, tokenizer[, parameter]])`: the runs of letters and digits, or the tokens by "
             "`splitByString`, `ngrams` or `array`.",
             "'a1, b'", "['a1','b']");
  family.add("ngrams", bind_ngrams, "`ngrams(text, n)`: each run of `n` characters.", "'café', 3", "['caf','afé']");
  family.add("hasToken", bind_has_token<false>,
             "1 if the text has this word, between bytes that are not letters or digits.", "'a cat.', 'cat'", "1");
  family.add("hasTokenCaseInsensitive", bind_has_token<true>, "As hasToken, in any letter case.", "'a Cat.', 'cat'",
             "1");
  family.add("hasTokenOrNull", bind_has_token<false, true>, "As hasToken, but NULL for a token that is no word.",
             "'a cat.', 'a c'", "\\N");
  family.add("hasTokenCaseInsensitiveOrNull", bind_has_token<true, true>, "As hasTokenOrNull, in any letter case.",
             "'a Cat.', 'cat'", "1");
  family.add("hasAnyTokens", bind_has_tokens<false>,
             "`hasAnyTokens(text, needles[, tokenizer])`: 1 if a string, or an array of them, has any of the tokens of "
             "a string or in an array.",
             "'disk full', 'full empty'", "1", {"hasAnyToken"});
  family.add("hasAllTokens", bind_has_tokens<true>, "As hasAnyTokens, but all must be there.",
             "'disk full', ['full', 'empty']", "0", {"hasAllToken"});
  family.add(
      "hasPhrase", bind_has_phrase,
      "`hasPhrase(text, phrase[, tokenizer])`: 1 if the tokens of the phrase stand together, in order, in the text.",
      "'error: disk full', 'error disk'", "1", {"matchPhrase"});
}

}  // namespace stoa

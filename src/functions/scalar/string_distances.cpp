// How alike two strings are.
#include <fmt/format.h>

#include <bitset>
#include <numeric>

#include "functions/byte_set.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/text_search.h"

namespace stoa {
namespace {

using Text = std::string_view;

/// Takes no memory from the heap while it is short.
template <typename T>
using ShortList = fmt::basic_memory_buffer<T, 512 / sizeof(T)>;

void require_comparable(Text text) {
  // The time is the product of both lengths.
  constexpr size_t longest = 1 << 16;
  if (text.size() > longest) {
    throw Error(ErrorCode::too_large_string_size, "Strings to compare have at most {} bytes, not {}", longest,
                text.size());
  }
}

/// The bytes of a string or, with `utf8`, its characters, each packed into a number.
template <bool utf8>
auto symbols_of(Text text) {
  require_comparable(text);
  if constexpr (utf8) {
    ShortList<uint32_t> symbols;
    for (const char byte : text) {
      if (symbols.size() == 0 || !is_utf8_continuation(byte)) symbols.push_back(0);
      symbols.end()[-1] = (symbols.end()[-1] << 8) | static_cast<uint8_t>(byte);
    }
    return symbols;
  } else {
    return text;
  }
}

template <bool utf8, bool with_swaps>
uint64_t edit_distance(Text first, Text second) {
  const auto a = symbols_of<utf8>(first);
  const auto b = symbols_of<utf8>(second);
  // The costs from the first i, i - 1 and i - 2 symbols of `a` to each start of `b`.
  ShortList<uint32_t> room;
  const size_t width = b.size() + 1;
  room.resize(3 * width);
  uint32_t* costs = room.data();
  uint32_t* previous = costs + width;
  uint32_t* earlier = previous + width;
  std::iota(costs, costs + width, 0);
  for (uint32_t i = 1; i <= a.size(); ++i) {
    std::swap(earlier, previous);
    std::swap(previous, costs);
    const auto symbol = a[i - 1];
    uint32_t cost = costs[0] = i;
    for (size_t j = 1; j < width; ++j) {
      cost = std::min(cost + 1, std::min(previous[j] + 1, previous[j - 1] + (symbol == b[j - 1] ? 0 : 1)));
      if (with_swaps && i > 1 && j > 1 && symbol == b[j - 2] && a[i - 2] == b[j - 1])
        cost = std::min(cost, earlier[j - 2] + 1);
      costs[j] = cost;
    }
  }
  return costs[b.size()];
}

template <bool utf8>
double jaccard_index(Text first, Text second) {
  const auto share = [](size_t shared, size_t all) {
    return shared == 0 ? 0 : static_cast<double>(shared) / static_cast<double>(all);
  };
  if constexpr (utf8) {
    const auto distinct = [](Text text) {
      ShortList<uint32_t> symbols = symbols_of<true>(text);
      std::sort(symbols.begin(), symbols.end());
      symbols.resize(std::unique(symbols.begin(), symbols.end()) - symbols.begin());
      return symbols;
    };
    const ShortList<uint32_t> a = distinct(first);
    const ShortList<uint32_t> b = distinct(second);
    const size_t shared =
        std::ranges::count_if(a, [&](uint32_t symbol) { return std::ranges::binary_search(b, symbol); });
    return share(shared, a.size() + b.size() - shared);
  } else {
    const std::bitset<256> a = bytes_in(symbols_of<false>(first));
    const std::bitset<256> b = bytes_in(symbols_of<false>(second));
    return share((a & b).count(), (a | b).count());
  }
}

/// Calls `visit` with each run of `length` bytes, as a number.
template <size_t length>
struct ByteGrams {
  using Gram = uint32_t;

  static void for_each(Text text, const auto& visit) {
    Gram gram = 0;
    for (size_t i = 0; i < text.size(); ++i) {
      gram = (gram >> 8) | (Gram{static_cast<uint8_t>(text[i])} << (8 * (length - 1)));
      if (i + 1 >= length) visit(gram);
    }
  }
};

struct CharacterGrams {
  using Gram = Text;
  static constexpr size_t length = 3;

  static void for_each(Text text, const auto& visit) {
    for (size_t left = count_characters(text); left >= length; --left) {
      visit(text.substr(0, character_bytes(text, length)));
      text.remove_prefix(character_bytes(text, 1));
    }
  }
};

template <typename Grams, bool is_search>
float compare_grams(Text text, Text needle) {
  using Gram = Grams::Gram;
  ShortList<Gram> wanted;
  Grams::for_each(needle, [&](Gram gram) { wanted.push_back(gram); });
  std::sort(wanted.begin(), wanted.end());
  ShortList<uint32_t> matched;  // For the first of equal grams, how many of them the text has had.
  matched.resize(wanted.size());
  std::ranges::fill(matched, 0);
  size_t own = 0;
  size_t shared = 0;
  Grams::for_each(text, [&](Gram gram) {
    ++own;
    const size_t first = std::lower_bound(wanted.begin(), wanted.end(), gram) - wanted.begin();
    if (first == wanted.size() || first + matched[first] == wanted.size() || wanted[first + matched[first]] != gram)
      return;
    ++matched[first];
    ++shared;
  });
  const auto share = [](size_t part, size_t whole) {
    return static_cast<float>(part) / static_cast<float>(std::max<size_t>(whole, 1));
  };
  return is_search ? 1 - share(wanted.size() - shared, wanted.size())
                   : share(own + wanted.size() - (2 * shared), own + wanted.size());
}

/// By the runs of 4 bytes, or of 3 characters.
template <bool utf8, bool is_search>
float compare_ngrams(Text text, Text needle) {
  if (!utf8) return compare_grams<ByteGrams<4>, is_search>(text, needle);
  if (is_ascii(text) && is_ascii(needle))
    return compare_grams<ByteGrams<CharacterGrams::length>, is_search>(text, needle);
  return compare_grams<CharacterGrams, is_search>(text, needle);
}

template <bool utf8>
void add_ngram_measures(const Family& family) {
  for (const bool any_case : {false, true}) {
    const auto folded = [any_case](Binder measure) {
      return [any_case, measure = std::move(measure)](Call& call) {
        for (size_t i = 0; any_case && i < call.size(); ++i)
          call.arguments()[i] = call.call(utf8 ? "lowerUTF8" : "lower", {call.argument(i)});
        return measure(call);
      };
    };
    const std::string form = fmt::format("{}{}", any_case ? "CaseInsensitive" : "", utf8 ? "UTF8" : "");
    const std::string runs =
        fmt::format("runs of {}{}", utf8 ? "3 characters" : "4 bytes", any_case ? ", in any letter case," : "");
    family.add("ngramDistance" + form, folded(lift<compare_ngrams<utf8, false>>("a", "b")),
               fmt::format("The share of the {} of two strings that only one has.", runs), "'abcd', 'wxyz'", "1");
    family.add("ngramSearch" + form, folded(lift<compare_ngrams<utf8, true>>("text", "needle")),
               fmt::format("The share of the {} of the needle that the text has.", runs), "'warehouse', 'house'", "1");
  }
}

double jaro_similarity(Text first, Text second) {
  if (first.empty() || second.empty()) return 0;
  const Text a = symbols_of<false>(first);
  const Text b = symbols_of<false>(second);
  const size_t reach = std::max<size_t>(std::max(a.size(), b.size()) / 2, 1) - 1;
  ShortList<uint8_t> is_taken;
  is_taken.resize(b.size());
  std::ranges::fill(is_taken, 0);
  ShortList<char> matched;
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = i - std::min(i, reach); j < std::min(b.size(), i + reach + 1); ++j) {
      if (is_taken[j] != 0 || a[i] != b[j]) continue;
      is_taken[j] = 1;
      matched.push_back(a[i]);
      break;
    }
  }
  if (matched.size() == 0) return 0;
  double swaps = 0;
  for (size_t j = 0, next = 0; j < b.size(); ++j) swaps += is_taken[j] != 0 && b[j] != matched[next++] ? 0.5 : 0;
  const auto count = static_cast<double>(matched.size());
  return 1.0 / 3 *
         ((count / static_cast<double>(a.size())) + (count / static_cast<double>(b.size())) +
          ((count - swaps) / count));
}

double jaro_winkler_similarity(Text a, Text b) {
  const double similarity = jaro_similarity(a, b);
  const Text start = a.substr(0, 4);
  const auto shared = static_cast<double>(std::ranges::mismatch(start, b).in1 - start.begin());
  return similarity > 0.7 ? similarity + (shared * 0.1 * (1 - similarity)) : similarity;
}

uint64_t hamming_distance(Text a, Text b) noexcept {
  uint64_t distance = std::max(a.size(), b.size());
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) distance -= a[i] == b[i] ? 1 : 0;
  return distance;
}

template <bool utf8>
bool has_subsequence(Text text, Text wanted) noexcept {
  if (!utf8) {
    size_t found = 0;
    for (size_t i = 0; i < text.size() && found < wanted.size(); ++i) found += text[i] == wanted[found] ? 1 : 0;
    return found == wanted.size();
  }
  while (!wanted.empty()) {
    const Text next = wanted.substr(0, std::max<size_t>(1, character_bytes(wanted, 1)));
    const size_t at = text.find(next);
    if (at == Text::npos) return false;
    text.remove_prefix(at + next.size());
    wanted.remove_prefix(next.size());
  }
  return true;
}

template <bool utf8>
Binding bind_subsequence_in_any_case(Call& call) {
  for (ExpressionPtr& argument : call.arguments()) argument = call.call(utf8 ? "lowerUTF8" : "lower", {argument});
  return lift<has_subsequence<utf8>>("text", "subsequence")(call);
}

}  // namespace

void register_string_distances(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("editDistance", lift<edit_distance<false, false>>("a", "b"),
             "The fewest bytes to add, drop or change to get from one string to another.", "'kitten', 'sitting'", "3",
             {"levenshteinDistance"});
  family.add("editDistanceUTF8", lift<edit_distance<true, false>>("a", "b"), "As editDistance, in characters.",
             "'café', 'cafe'", "1", {"levenshteinDistanceUTF8"});
  family.add("damerauLevenshteinDistance", lift<edit_distance<false, true>>("a", "b"),
             "As editDistance, but swapping two neighbours is one step.", "'form', 'from'", "1");
  family.add("stringJaccardIndex", lift<jaccard_index<false>>("a", "b"),
             "The share of the different bytes of two strings that both have.", "'abc', 'bcd'", "0.5");
  family.add("stringJaccardIndexUTF8", lift<jaccard_index<true>>("a", "b"), "As stringJaccardIndex, in characters.",
             "'éè', 'é'", "0.5");
  family.add("jaroSimilarity", lift<jaro_similarity>("a", "b"),
             "How alike two strings are by Jaro's measure, from 0 to 1.", "'martha', 'marhta'", "0.9444444444444444");
  family.add("jaroWinklerSimilarity", lift<jaro_winkler_similarity>("a", "b"),
             "As jaroSimilarity, with more weight on a shared start.", "'martha', 'marhta'", "0.9611111111111111");
  add_ngram_measures<false>(family);
  add_ngram_measures<true>(family);
  family.add("byteHammingDistance", lift<hamming_distance>("a", "b"), "At how many places two strings differ.",
             "'abc', 'ax'", "2", {"mismatches"});
  family.add("hasSubsequence", lift<has_subsequence<false>>("text", "subsequence"),
             "1 if the bytes of the second string are in the first, in order.", "'garden', 'gdn'", "1");
  family.add("hasSubsequenceUTF8", lift<has_subsequence<true>>("text", "subsequence"),
             "As hasSubsequence, in characters.", "'café', 'cé'", "1");
  family.add("hasSubsequenceCaseInsensitive", bind_subsequence_in_any_case<false>,
             "As hasSubsequence, in any letter case.", "'garden', 'GDN'", "1");
  family.add("hasSubsequenceCaseInsensitiveUTF8", bind_subsequence_in_any_case<true>,
             "As hasSubsequenceUTF8, in any letter case.", "'café', 'CÉ'", "1");
}

}  // namespace stoa

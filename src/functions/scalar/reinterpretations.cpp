// The bytes of one type, read as another; and addresses, which are mostly used so.
#include <arpa/inet.h>

#include <bit>
#include <charconv>

#include "columns/digits.h"
#include "columns/short_text.h"
#include "functions/byte_set.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/vector_tools.h"
#include "stoa/base/bytes.h"
#include "stoa/base/text.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

/// The bytes of each value, in memory order. An IPv6 address is in network order.
Vector bytes_of(const Type& type, const Vector& values, bool drop_zeros) {
  if (type.is_string()) {
    if (!drop_zeros) return values;
    Buffer<std::string_view> texts(values.values<std::string_view>());
    for (std::string_view& text : texts) text = text.substr(0, text.find_last_not_of('\0') + 1);
    return {std::move(texts), values.bytes_owner()};
  }
  return visit_width(byte_width(type.physical()), [&]<typename T>() {
    const auto write = [drop_zeros, swaps = type.id() == TypeId::ipv6, numbers = values.values<T>()](char* to,
                                                                                                     size_t row) {
      const T number = swaps ? std::byteswap(numbers[row]) : numbers[row];
      store(to, number);
      return to + (drop_zeros ? (std::bit_width(number) + 7) / 8 : sizeof(T));
    };
    return write_strings(values.size(), values.size() * sizeof(T), write);
  });
}

/// Values of `type` from bytes, which are cut, or padded with zeros.
Vector from_bytes(const Type& type, const Vector& strings) {
  if (type.id() == TypeId::string) return strings;
  const std::span<const std::string_view> texts = strings.values<std::string_view>();
  const size_t width = type.is_string() ? type.fixed_size() : byte_width(type.physical());
  if (type.is_string() && std::ranges::count(texts, width, &std::string_view::size) == std::ssize(texts))
    return strings;
  Buffer<char> bytes(texts.size() * width, 0);
  for (size_t row = 0; row < texts.size(); ++row) put_text(&bytes[row * width], texts[row].substr(0, width));
  if (type.is_string()) return cut_into_strings(std::move(bytes), width);
  const Vector numbers = Vector::from_bytes(type.physical(), std::move(bytes));
  return type.id() == TypeId::ipv6 ? map_rows<UInt128>(numbers, [](UInt128 bits) { return std::byteswap(bits); })
                                   : numbers;
}

Physical unsigned_twin(Physical physical) {
  return visit_width(byte_width(physical), []<typename T>() { return physical_of<T>; });
}

Binding reinterpret_as(Call& call, const Type& to) {
  const Type from = call.type(0);
  call.expect(0, is_scalar(from.physical()) && is_scalar(to.physical()) && !to.nullable() && !to.is_enum(),
              "a number or a string");
  const auto is_plain = [](const Type& type) { return is_number(type.physical()) && type.id() != TypeId::ipv6; };
  const bool drop_zeros = to.id() == TypeId::string && from.id() != TypeId::string;
  const auto run = [=](Arguments arguments, size_t) {
    if (!is_plain(from) || !is_plain(to)) return from_bytes(to, bytes_of(from, arguments[0], drop_zeros));
    return cast_numbers(arguments[0].reinterpret(unsigned_twin(from.physical())), unsigned_twin(to.physical()))
        .reinterpret(to.physical());
  };
  return Kernel{.type = to, .run = run, .input_count = 1};
}

Binding bind_as_fixed_string(Call& call) {
  call.expect_count(1);
  const Type from = call.type(0);
  call.expect(0, is_number(from.physical()) || from.id() == TypeId::fixed_string, "of a fixed size");
  return reinterpret_as(call, from.is_string() ? from : Type::fixed_string(byte_width(from.physical())));
}

Binding bind_reinterpret(Call& call) {
  call.expect_count(2);
  return reinterpret_as(call, Type::parse(call.constant_string(1)));
}

/// A call that is `steps` applied in turn to its one argument, which must pass `suits`.
Binder chain(const std::vector<std::string>& steps, bool (*suits)(const Type&), const char* wanted) {
  return [=](Call& call) -> Binding {
    call.expect_count(1);
    call.expect(0, suits(call.type(0)), wanted);
    ExpressionPtr value = call.argument(0);
    for (const std::string& step : steps) value = call.call(step, {value});
    return value;
  };
}

bool is_text(const Type& type) { return type.is_string(); }
bool is_ipv4_number(const Type& type) { return type.is_integer() || type.id() == TypeId::ipv4; }
bool is_ipv6_bytes(const Type& type) { return type.fixed_size() == 16 || type.id() == TypeId::ipv6; }

/// An address as IPv6, with IPv4 mapped into it.
struct Address {
  UInt128 bits = 0;
  bool is_v4 = false;
};

std::optional<Address> parse_address(std::string_view text) {
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size() || find_first(text, '\0') < text.size()) return std::nullopt;
  put_text(terminated.data(), text);
  if (uint32_t v4 = 0; inet_pton(AF_INET, terminated.data(), &v4) == 1) {
    return Address{.bits = (UInt128{0xFFFF} << 32) | std::byteswap(v4), .is_v4 = true};
  }
  UInt128 v6 = 0;
  return inet_pton(AF_INET6, terminated.data(), &v6) == 1 ? std::optional(Address{.bits = std::byteswap(v6)})
                                                          : std::nullopt;
}

template <bool v4>
bool is_address(std::string_view text) {
  if (v4 == (find_first(text, ':') < text.size())) return false;
  const std::optional<Address> address = parse_address(text);
  return address && address->is_v4 == v4;
}

template <typename T>
T host_mask(unsigned prefix) {
  return prefix >= 8 * sizeof(T) ? 0 : ~T{0} >> prefix;
}

/// The addresses that start as `first` does in the bits of `mask`.
struct Network {
  Address first;
  UInt128 mask = 0;
};

std::optional<Network> parse_network(std::string_view cidr) {
  const size_t slash = std::min(cidr.find('/'), cidr.size());
  const std::optional<Address> first = parse_address(cidr.substr(0, slash));
  uint8_t prefix = 0;
  if (!first || slash + 1 >= cidr.size() || std::from_chars(&cidr[slash + 1], cidr.end(), prefix).ptr != cidr.end())
    return std::nullopt;
  return Network{.first = *first, .mask = ~host_mask<UInt128>(prefix + (first->is_v4 ? 96 : 0))};
}

Vector flag_in_range(Arguments arguments, size_t rows) {
  const Rows<std::string_view> texts(arguments[0]);
  const Rows<std::string_view> ranges(arguments[1]);
  Buffer<uint8_t> flags(rows);
  std::optional<Network> network;
  for (size_t row = 0; row < rows; ++row) {
    if (row == 0 || !arguments[1].is_constant()) network = parse_network(ranges[row]);
    const std::optional<Address> address = parse_address(texts[row]);
    if (!address || !network) {
      throw Error(ErrorCode::cannot_parse_text, "Expected an address and a range such as 10.0.0.0/8, not {} and {}",
                  stoa::quoted_text(texts[row]), stoa::quoted_text(ranges[row]));
    }
    flags[row] = static_cast<uint8_t>(address->is_v4 == network->first.is_v4 &&
                                      ((address->bits ^ network->first.bits) & network->mask) == 0);
  }
  return Vector(std::move(flags));
}

Binding bind_is_in_range(Call& call) {
  call.expect_count(2);
  if (call.type(0).id() == TypeId::ipv4 || call.type(0).id() == TypeId::ipv6) call.convert(0, TypeId::string);
  const ExpressionPtr inside =
      call.sibling(call.name(), call.arguments(), NullHandling::propagate).bind([](Call& own) -> Binding {
        own.expect(0, own.type(0).is_string(), "a string (address)");
        own.expect(1, own.type(1).is_string(), "a string (range)");
        return Kernel{.type = TypeId::uint8, .run = flag_in_range, .can_fail = true};
      });
  return call.argument(0)->type.nullable() ? call.call("ifNull", {inside, make_constant(0, TypeId::uint8)}) : inside;
}

template <typename T>
Binding bind_cidr_range(Call& call) {
  const Type address = sizeof(T) == 4 ? TypeId::ipv4 : TypeId::ipv6;
  call.expect_count(2);
  call.expect(0, (sizeof(T) == 4 ? is_ipv4_number : is_ipv6_bytes)(call.type(0)), "an address");
  call.expect(1, call.type(1).is_integer(), "an integer");
  if (call.type(0).is_string()) call.arguments()[0] = call.call("reinterpretAsIPv6", {call.argument(0)});
  call.convert(0, address);
  call.convert(1, TypeId::uint8);
  return Kernel{.type = Type::tuple({address, address}), .run = [](Arguments arguments, size_t rows) {
                  return Vector::tuple(
                      {map_rows<T, uint8_t>(arguments[0], arguments[1],
                                            [](T bits, uint8_t prefix) { return bits & ~host_mask<T>(prefix); }),
                       map_rows<T, uint8_t>(arguments[0], arguments[1],
                                            [](T bits, uint8_t prefix) { return bits | host_mask<T>(prefix); })},
                      rows);
                }};
}

void class_c_text(Buffer<char>& out, uint32_t address) {
  append_at_most(out, INET_ADDRSTRLEN, [address](char* to) {
    for (int shift = 24; shift > 0; shift -= 8) to = put_text(put_digits(to, (address >> shift) & 0xFF, 1), ".");
    return put_text(to, "xxx");
  });
}

Binding bind_class_c(Call& call) {
  call.expect_count(1);
  if (call.type(0).id() == TypeId::ipv4) call.convert(0, TypeId::uint32);
  return lift<class_c_text>("address")(call);
}

Binding bind_ipv4_to_ipv6(Call& call) {
  call.expect_count(1);
  call.expect(0, is_ipv4_number(call.type(0)), "an IPv4 address or a number");
  const ExpressionPtr mapped = call.call("toIPv6", {call.call("toIPv4", call.arguments())});
  return call.type(0).is_integer() ? call.call("reinterpretAsFixedString", {mapped}) : mapped;
}

Binding bind_cut_ipv6(Call& call) {
  call.expect_count(3);
  call.expect(0, is_ipv6_bytes(call.type(0)), "an IPv6 address");
  const auto kept_bits = [&](size_t index) {
    const int64_t bytes = call.constant_integer(index);
    if (bytes < 0 || bytes > 16)
      throw Error(ErrorCode::argument_out_of_bound, "cutIPv6 cuts 0 to 16 bytes, not {}", bytes);
    return ~host_mask<UInt128>(128 - (8 * bytes));
  };
  const auto run = [of_v6 = kept_bits(1), of_v4 = kept_bits(2)](Arguments arguments, size_t) {
    return map_rows<UInt128>(arguments[0],
                             [=](UInt128 bits) { return bits & ((bits >> 32) == 0xFFFF ? of_v4 : of_v6); });
  };
  call.arguments()[0] = call.call("reinterpretAsIPv6", {call.argument(0)});
  return call.call("toString",
                   {call.sibling("cutAddress", call.arguments(), NullHandling::propagate).bind([&](Call&) -> Binding {
                     return Kernel{.type = TypeId::ipv6, .run = run, .input_count = 1};
                   })});
}

void mac_text(Buffer<char>& out, uint64_t address) {
  char* to = out.extend(sizeof("01:02:03:04:05:06") - 1);
  for (int shift = 40; shift > 0; shift -= 8) to = put_text(put_hex_byte(to, address >> shift), ":");
  put_hex_byte(to, address);
}

/// The first `bytes` of a MAC address; 0 if they are not written as such.
template <size_t bytes>
uint64_t mac_number(std::string_view text) noexcept {
  if (text.size() < (3 * bytes) - 1 || text.size() > 17) return 0;
  uint64_t number = 0;
  for (const char* digits = text.begin(); digits < text.begin() + (3 * bytes) - 1;
       digits += std::min<size_t>(3, text.end() - digits)) {
    const int byte = hex_byte_at(digits);
    if (byte < 0) return 0;
    number = (number << 8) | byte;
  }
  return number;
}

/// Microsoft's variant has the bytes of the first three groups in reverse order.
void swap_variant(Buffer<char>& out, std::string_view uuid) {
  out.append(uuid);
  char* first = out.end() - uuid.size();
  for (const size_t size : {4, 2, 2}) {
    std::reverse(first, first + size);
    first += size;
  }
}

/// The 16 `bytes` of a UUID, to or from the variant that the optional second argument names.
ExpressionPtr in_variant(const Call& call, const ExpressionPtr& bytes) {
  const int64_t variant = call.size() == 2 ? call.constant_integer(1) : 1;
  if (variant != 1 && variant != 2)
    throw Error(ErrorCode::argument_out_of_bound, "The variant of a UUID is 1 or 2, not {}", variant);
  return variant == 1 ? bytes
                      : call.sibling("swapVariant", {bytes}, NullHandling::propagate).bind(lift<swap_variant>("bytes"));
}

/// From a UUID to the one whose bytes lie in memory as the first is written, and back.
ExpressionPtr in_written_order(const Call& call, const ExpressionPtr& uuid) {
  const auto run = [](Arguments arguments, size_t) {
    return map_rows<UInt128>(arguments[0], [](UInt128 bits) { return std::byteswap(std::rotl(bits, 64)); });
  };
  return call.sibling("inWrittenOrder", {uuid}, NullHandling::propagate).bind([&](Call&) -> Binding {
    return Kernel{.type = TypeId::uuid, .run = run};
  });
}

Binding bind_uuid_to_bytes(Call& call) {
  call.expect_count(1, 2);
  const ExpressionPtr bytes =
      call.call("reinterpretAsFixedString", {in_written_order(call, call.call("toUUID", {call.argument(0)}))});
  return call.call("toFixedString", {in_variant(call, bytes), make_constant(sizeof(UInt128), TypeId::uint8)});
}

Binding bind_uuid_to_text(Call& call) {
  call.expect_count(1, 2);
  call.expect(0, call.type(0).fixed_size() == sizeof(UInt128), "16 bytes");
  return call.call("toString",
                   {in_written_order(call, call.call("reinterpretAsUUID", {in_variant(call, call.argument(0))}))});
}

void register_addresses(const Family& family) {
  family.add("IPv4NumToString", chain({"toUInt32", "toIPv4", "toString"}, is_ipv4_number, "an integer"),
             "An IPv4 address, from a number to text.", "16909060", "1.2.3.4", {"INET_NTOA"});
  family.add("IPv6NumToString", chain({"reinterpretAsIPv6", "toString"}, is_ipv6_bytes, "16 bytes"),
             "An IPv6 address, from 16 bytes to text.", "IPv6StringToNum('::1')", "::1", {"INET6_NTOA"});
  for (const std::string_view form : {"", "OrNull", "OrDefault"}) {
    const std::string_view parser = form == "OrDefault" ? "OrZero" : form;
    const std::string failure =
        form.empty() ? "" : fmt::format(" Bad text gives {}.", form == "OrNull" ? "NULL" : "zeros");
    const auto aliases = [form](const char* name) {
      return form.empty() ? std::vector<std::string>{name} : std::vector<std::string>();
    };
    family.add(fmt::format("IPv4StringToNum{}", form),
               chain({fmt::format("toIPv4{}", parser), "toUInt32"}, is_text, "a string"),
               "An IPv4 address, from text to a number." + failure, "'1.2.3.4'", "16909060", aliases("INET_ATON"));
    family.add(fmt::format("IPv6StringToNum{}", form),
               chain({fmt::format("toIPv6{}", parser), "reinterpretAsFixedString"}, is_text, "a string"),
               "An IPv6 address, from text to 16 bytes." + failure, "'6162:6162:6162:6162:6162:6162:6162:6162'",
               "abababababababab", aliases("INET6_ATON"));
  }
  family.add("IPv4NumToStringClassC", bind_class_c, "As IPv4NumToString, with `xxx` for the last byte.", "16909060",
             "1.2.3.xxx");
  family.add("IPv4ToIPv6", bind_ipv4_to_ipv6, "An IPv4 address mapped into IPv6; for a number, its 16 bytes.",
             "toIPv4('1.2.3.4')", "::ffff:1.2.3.4");
  family.add("cutIPv6", bind_cut_ipv6,
             "`cutIPv6(address, n, m)`: the address as text, with its last `n` bytes zero, or `m` if it is a mapped "
             "IPv4 address.",
             "toIPv6('1:2:3:4:5:6:7:8'), 4, 1", "1:2:3:4:5:6::");
  family.add("MACNumToString", lift<mac_text>("address"), "A MAC address, from a number to text.", "1108152157446",
             "01:02:03:04:05:06");
  family.add("MACStringToNum", lift<mac_number<6>>("text"), "A MAC address, from text to a number. Bad text gives 0.",
             "'01:02:03:04:05:06'", "1108152157446");
  family.add("MACStringToOUI", lift<mac_number<3>>("text"), "The first three bytes of a MAC address, as a number.",
             "'01:02:03:04:05:06'", "66051");
  family.add("isIPv4String", lift<is_address<true>>("text"), "1 if the text is an IPv4 address.", "'1.2.3.4'", "1");
  family.add("isIPv6String", lift<is_address<false>>("text"), "1 if the text is an IPv6 address.", "'1.2.3.4'", "0");
  family.add("isIPAddressInRange", bind_is_in_range, "1 if the address lies in the CIDR range.",
             "'10.1.2.3', '10.0.0.0/8'", "1");
  family.add("IPv4CIDRToRange", bind_cidr_range<uint32_t>,
             "The first and last address that share this many leading bits with an IPv4 address.",
             "toIPv4('10.1.2.3'), 16", "('10.1.0.0','10.1.255.255')");
  family.add("IPv6CIDRToRange", bind_cidr_range<UInt128>,
             "The first and last address that share this many leading bits with an IPv6 address.",
             "toIPv6('1::5'), 120", "('1::','1::ff')");
}

}  // namespace

void register_reinterpretations(FunctionRegistry& registry) {
  const Family family(registry);
  register_addresses(family);
  family.add("reinterpret", bind_reinterpret,
             "`reinterpret(x, 'Type')`: the bytes of `x` as that type, cut or padded with zeros.", "'a', 'UInt16'",
             "97");
  family.add("UUIDStringToNum", bind_uuid_to_bytes,
             "A UUID, from text to 16 bytes; with a second argument of 2, in Microsoft's order.",
             "'61626162-6162-6162-6162-616261626162'", "abababababababab");
  family.add("UUIDToNum", bind_uuid_to_bytes, "A UUID as 16 bytes.", "toUUID('61626162-6162-6162-6162-616261626162')",
             "abababababababab");
  family.add("UUIDNumToString", bind_uuid_to_text, "A UUID, from 16 bytes to text.",
             "toFixedString('abababababababab', 16)", "61626162-6162-6162-6162-616261626162");
  family.add("reinterpretAsFixedString", bind_as_fixed_string, "The bytes of a value as a FixedString.", "97", "a");
  for (const char* name : {"UInt8", "UInt16", "UInt32", "UInt64", "UInt128", "Int8", "Int16", "Int32", "Int64",
                           "Int128", "Float32", "Float64", "Date", "DateTime", "UUID", "IPv6", "String"}) {
    const auto bind = [name](Call& call) {
      call.expect_count(1);
      return reinterpret_as(call, Type::parse(name));
    };
    const std::string function = fmt::format("reinterpretAs{}", name);
    registry.add({.name = function,
                  .doc = fmt::format("The bytes of a value as a {}.", name),
                  .example = {.sql = fmt::format("reinterpretAsString({}('a'))", function), .result = "a"},
                  .kernel = bind});
  }
}

}  // namespace stoa

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "stoa/base/memory.h"

namespace stoa {

/// SIMD loops may read and write this many bytes past the capacity of a Buffer that has any.
inline constexpr size_t buffer_padding = 64;

/// A growable array of plain values, for bulk data: counted against the query's memory limit, padded,
/// and not initialized unless asked.
template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  Buffer() = default;
  explicit Buffer(size_t size) : size_(size) { reallocate(size, 0); }
  Buffer(size_t size, T value) : Buffer(size) { std::fill_n(data_, size, value); }
  explicit Buffer(std::span<const T> values) : Buffer(values.size()) { std::ranges::copy(values, data_); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { release(); }

  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] size_t capacity() const { return capacity_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* begin() { return data_; }
  [[nodiscard]] T* end() { return data_ + size_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  [[nodiscard]] T& operator[](size_t index) { return data_[index]; }
  [[nodiscard]] const T& operator[](size_t index) const { return data_[index]; }
  [[nodiscard]] T& back() { return data_[size_ - 1]; }
  [[nodiscard]] const T& back() const { return data_[size_ - 1]; }

  void reserve(size_t capacity) {
    if (capacity > capacity_ || data_ == nullptr) [[unlikely]] {
      reallocate(std::max(capacity, 2 * capacity_), size_);
    }
  }

  /// New values are not initialized.
  void resize(size_t size) {
    reserve(size);
    size_ = size;
  }

  void resize(size_t size, T value) {
    const size_t old_size = size_;
    resize(size);
    if (size > old_size) std::fill(data_ + old_size, data_ + size, value);
  }

  /// Adds `count` values that are not initialized, and returns the first.
  T* extend(size_t count) {
    resize(size_ + count);
    return data_ + size_ - count;
  }

  void push_back(T value) { *extend(1) = value; }

  /// Requires: `values` is not a part of this buffer.
  void append(std::span<const T> values) { std::copy_n(values.data(), values.size(), extend(values.size())); }

  void clear() { size_ = 0; }

  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  [[gnu::noinline]] void reallocate(size_t capacity, size_t kept) {
    if (capacity > (size_t{1} << 46) / sizeof(T)) throw std::bad_alloc();
    T* data = static_cast<T*>(allocate((capacity * sizeof(T)) + buffer_padding));
    std::copy_n(data_, kept, data);
    release();
    data_ = data;
    capacity_ = capacity;
  }

  void release() noexcept {
    if (data_ != nullptr) deallocate(data_, (capacity_ * sizeof(T)) + buffer_padding);
  }

  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace stoa

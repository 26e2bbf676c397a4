#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <rushlight/array_ref.h>

namespace rush {
namespace detail {
[[noreturn]] void throw_key_error(std::string_view description, std::string_view key, bool exists);
}

/// A map that keeps the order of insertion, and finds items by key or by position. Keys need `<`.
/// Inserting a key twice throws, and so does subscripting by one that is missing.
template <class Key, class Value>
class OrderedDict {
 public:
  class Item {
   public:
    Item(Key key, Value value) : pair_(std::move(key), std::move(value)) {}

    const Key& key() const noexcept { return pair_.first; }
    Value& value() noexcept { return pair_.second; }
    const Value& value() const noexcept { return pair_.second; }
    const std::pair<Key, Value>& pair() const noexcept { return pair_; }
    Value& operator*() { return value(); }
    const Value& operator*() const { return value(); }
    Value* operator->() { return &value(); }
    const Value* operator->() const { return &value(); }

   private:
    std::pair<Key, Value> pair_;
  };

  using Iterator = typename std::vector<Item>::iterator;
  using ConstIterator = typename std::vector<Item>::const_iterator;

  OrderedDict() = default;
  /// Errors call a key by `key_description`.
  explicit OrderedDict(std::string key_description) : description_(std::move(key_description)) {}
  OrderedDict(std::initializer_list<Item> items) {
    for (const Item& item : items) insert(item.key(), item.value());
  }

  const std::string& key_description() const noexcept { return description_; }
  size_t size() const noexcept { return items_.size(); }
  bool is_empty() const noexcept { return items_.empty(); }

  Iterator begin() { return items_.begin(); }
  Iterator end() { return items_.end(); }
  ConstIterator begin() const { return items_.begin(); }
  ConstIterator end() const { return items_.end(); }

  Item& operator[](size_t position) { return items_[checked(position)]; }
  const Item& operator[](size_t position) const { return items_[checked(position)]; }
  Item& front() { return items_[checked(0)]; }
  const Item& front() const { return items_[checked(0)]; }
  Item& back() { return items_[checked(size() - !is_empty())]; }
  const Item& back() const { return items_[checked(size() - !is_empty())]; }

  Value& operator[](const Key& key) { return *items_[by_key_[rank_of_existing(key)]]; }
  const Value& operator[](const Key& key) const { return *items_[by_key_[rank_of_existing(key)]]; }
  /// Null if there is no such key.
  const Value* find(const Key& key) const noexcept {
    const size_t rank = rank_of(key);
    return is_at(rank, key) ? &*items_[by_key_[rank]] : nullptr;
  }
  Value* find(const Key& key) noexcept {
    return const_cast<Value*>(std::as_const(*this).find(key));
  }
  bool contains(const Key& key) const noexcept { return find(key) != nullptr; }

  Value& insert(Key key, Value value) {
    const size_t rank = rank_of(key);
    if (is_at(rank, key)) throw_key_error(key, true);
    items_.emplace_back(std::move(key), std::move(value));
    by_key_.insert(by_key_.begin() + rank, size() - 1);
    return *items_.back();
  }
  /// Inserts all the items of `other`.
  void update(OrderedDict other) {
    for (Item& item : other) insert(item.key(), std::move(*item));
  }
  void erase(const Key& key) {
    const size_t rank = rank_of_existing(key);
    const size_t erased = by_key_[rank];
    items_.erase(items_.begin() + erased);
    by_key_.erase(by_key_.begin() + rank);
    for (size_t& position : by_key_) position -= position > erased;
  }
  void clear() {
    items_.clear();
    by_key_.clear();
  }
  void reserve(size_t capacity) { items_.reserve(capacity); }

  const std::vector<Item>& items() const noexcept { return items_; }
  std::vector<Key> keys() const {
    return collect<Key>([](const Item& item) { return item.key(); });
  }
  std::vector<Value> values() const {
    return collect<Value>([](const Item& item) { return item.value(); });
  }
  std::vector<std::pair<Key, Value>> pairs() const {
    return collect<std::pair<Key, Value>>([](const Item& item) { return item.pair(); });
  }

  friend bool operator==(const OrderedDict& a, const OrderedDict& b) {
    return a.pairs() == b.pairs();
  }

 private:
  // How many keys are smaller.
  size_t rank_of(const Key& key) const {
    size_t low = 0;
    for (size_t high = size(); low < high;) {
      const size_t middle = (low + high) / 2;
      if (items_[by_key_[middle]].key() < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
  bool is_at(size_t rank, const Key& key) const {
    return rank < size() && !(key < items_[by_key_[rank]].key());
  }
  size_t rank_of_existing(const Key& key) const {
    const size_t rank = rank_of(key);
    if (!is_at(rank, key)) throw_key_error(key, false);
    return rank;
  }
  size_t checked(size_t position) const {
    if (position >= size()) detail::throw_past_the_end(position, size());
    return position;
  }
  [[noreturn]] void throw_key_error([[maybe_unused]] const Key& key, bool exists) const {
    if constexpr (std::is_convertible_v<Key, std::string_view>) {
      detail::throw_key_error(description_, key, exists);
    } else if constexpr (std::is_arithmetic_v<Key>) {
      detail::throw_key_error(description_, std::to_string(key), exists);
    } else {
      detail::throw_key_error(description_, "?", exists);
    }
  }
  template <class Part, class Take>
  std::vector<Part> collect(Take take) const {
    std::vector<Part> parts;
    parts.reserve(size());
    for (const Item& item : items_) parts.push_back(take(item));
    return parts;
  }

  std::vector<Item> items_;
  // Positions, sorted by key. A hash table would take programs much longer to compile.
  std::vector<size_t> by_key_;
  std::string description_ = "Key";
};

}  // namespace rush

#include "problem/supports.hpp"

#include <algorithm>
#include <stdexcept>

#include "problem/text.hpp"

namespace fmha {

Supports::Supports(std::initializer_list<std::string_view> lists) {
  for (const std::string_view list : lists) {
    for (const std::string_view item : split(list, ' ')) {
      const auto sides = split(item, '=');
      const Key* const key = find_key(sides.at(0));
      if (key == nullptr || (key->type == KeyType::choice && sides.size() == 1)) {
        throw std::logic_error("'" + std::string(item) + "' is no shape key, or lacks its choices");
      }
      const auto values = split(sides.size() > 1 ? sides[1] : "", '|');
      add(*key, {values.begin(), values.end()});
    }
  }
}

void Supports::add(const Key& key, std::vector<std::string> values) {
  values_[key.name] = std::move(values);
}

const std::vector<std::string>* Supports::values_of(const Key& key) const {
  const auto listed = values_.find(key.name);
  return listed != values_.end() ? &listed->second : nullptr;
}

bool Supports::allows(const Key& key, const Value& value) const {
  const auto* const values = values_of(key);
  if (values == nullptr) return value == key.get({});
  return values->empty() || std::ranges::count(*values, to_text(value)) > 0;
}

}  // namespace fmha

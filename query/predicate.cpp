#include "tailrace/query/predicate.hpp"

#include <algorithm>

namespace tailrace::query {

Predicate Predicate::never() { return join(Kind::any_of, {}); }

Predicate Predicate::test(Field field, ValueSet values) {
  if (values.is_empty() || values.is_everything()) {
    return values.is_empty() ? never() : Predicate();
  }
  Predicate predicate;
  predicate.kind_ = Kind::test;
  predicate.field_ = field;
  predicate.values_ = std::make_shared<const ValueSet>(std::move(values));
  return predicate;
}

Predicate Predicate::all_of(const std::vector<Predicate>& parts) {
  return join(Kind::all_of, parts);
}

Predicate Predicate::any_of(const std::vector<Predicate>& parts) {
  return join(Kind::any_of, parts);
}

/// Adds a part, flattening those of its own kind and keeping one test for each field.
void Predicate::absorb(const Predicate& part) {
  if (part.kind_ == kind_) {
    for (const Predicate& inner : part.parts_) {
      absorb(inner);
    }
    return;
  }
  const auto same = std::ranges::find_if(parts_, [&](const Predicate& other) {
    return part.kind_ == Kind::test && other.kind_ == Kind::test && other.field_ == part.field_;
  });
  if (same == parts_.end()) {
    parts_.push_back(part);
    return;
  }
  const ValueSet& values = *same->values_;
  const Predicate merged =
      test(part.field_, kind_ == Kind::all_of ? values & *part.values_ : values | *part.values_);
  parts_.erase(same);
  absorb(merged);
}

Predicate Predicate::join(Kind kind, const std::vector<Predicate>& parts) {
  Predicate joined;
  joined.kind_ = kind;
  for (const Predicate& part : parts) {
    joined.absorb(part);
  }
  for (const Predicate& part : joined.parts_) {
    if (joined.parts_.size() == 1 || part.is_always() || part.is_never()) {
      return part;
    }
  }
  return joined;
}

std::span<const Predicate> Predicate::conjuncts() const {
  return kind_ == Kind::all_of ? std::span(parts_) : std::span(this, 1);
}

std::vector<Field> Predicate::fields() const {
  std::vector<Field> found;
  reduce([&](Field field, const ValueSet&) {
    found.push_back(field);
    return Verdict::some;
  });
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

ValueSet Predicate::values_of(Field field) const {
  const Predicate alone = only({&field, 1});
  if (alone.kind_ == Kind::test) {
    return *alone.values_;
  }
  return alone.is_never() ? ValueSet() : ~ValueSet();
}

Predicate Predicate::reduce(const Judge& judge) const {
  if (kind_ == Kind::test) {
    const Verdict verdict = judge(field_, *values_);
    if (verdict == Verdict::some) {
      return *this;
    }
    return verdict == Verdict::all ? Predicate() : never();
  }
  std::vector<Predicate> parts;
  parts.reserve(parts_.size());
  for (const Predicate& part : parts_) {
    parts.push_back(part.reduce(judge));
  }
  return join(kind_, parts);
}

Predicate Predicate::only(std::span<const Field> fields) const {
  return reduce([&](Field field, const ValueSet&) {
    return std::ranges::contains(fields, field) ? Verdict::some : Verdict::all;
  });
}

Mask Predicate::select(std::size_t rows, const Columns& columns) const {
  if (kind_ == Kind::test) {
    return values_->select(columns(field_));
  }
  const std::uint8_t undecided = kind_ == Kind::all_of ? 1 : 0;
  Mask mask(rows, undecided);
  for (const Predicate& part : parts_) {
    if (!std::ranges::contains(mask, undecided)) {
      break;
    }
    const Mask passes = part.select(rows, columns);
    if (kind_ == Kind::all_of) {
      std::ranges::transform(mask, passes, mask.begin(), std::bit_and());
    } else {
      std::ranges::transform(mask, passes, mask.begin(), std::bit_or());
    }
  }
  return mask;
}

} // namespace tailrace::query

#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "codegen/abi.h"

namespace lcd::runtime {

using codegen::Field;
using codegen::Word;
using frontend::Entity;

inline Word addressOf(const void* pointer) { return reinterpret_cast<Word>(pointer); }
inline void* pointerTo(Word address) { return reinterpret_cast<void*>(address); }

/// The argument list of a generated function.
class Words {
 public:
  explicit Words(const frontend::Signature& signature)
      : signature_(&signature), words_(codegen::wordOfScalar(signature, 0)) {}

  Word& operator[](auto name) { return words_[static_cast<int>(name)]; }
  Word& of(std::size_t entity, Field field) { return words_[wordOf(signature_->entities[entity], field)]; }
  void setScalar(std::size_t entity, std::span<const Word, 2> bytes) {
    std::ranges::copy(bytes, &of(entity, Field::Data));
  }
  void setPhaseScalars(std::span<const Word> scalars) {
    words_.resize(codegen::wordOfScalar(*signature_, 0));
    words_.insert(words_.end(), scalars.begin(), scalars.end());
  }
  [[nodiscard]] std::span<const Word> all() const { return words_; }

 private:
  const frontend::Signature* signature_;
  std::vector<Word> words_;
};

/// Some of a function's words, settled ahead of its calls.
class WordList {
 public:
  void set(auto name, Word value) { entries_.emplace_back(static_cast<int>(name), value); }
  void writeTo(Words& words) const {
    for (const auto& [position, value] : entries_) words[position] = value;
  }

 private:
  std::vector<std::pair<int, Word>> entries_;
};

}  // namespace lcd::runtime

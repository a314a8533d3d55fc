// memmove, memset and memcmp for the enclave.
//
// The SDK's are musl's: string instructions, which are slow to start, and a comparison that goes a
// byte at a time. Keys, values and packets are short, so these use whole words, and finish with a
// word that overlaps the one before.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stampede::byte_functions {

using Block = uint8_t __attribute__((vector_size(16)));
struct Pair {
  Block first, second;
};

// From here on, a string instruction repays its start.
constexpr size_t kLongBytes = 2048;

template <class Word>
Word load(const uint8_t* from) {
  Word word;
  __builtin_memcpy(&word, from, sizeof word);
  return word;
}

template <class Word>
void store(uint8_t* to, const Word& word) {
  __builtin_memcpy(to, &word, sizeof word);
}

// For one to two words.
template <class Word>
void move_ends(uint8_t* to, const uint8_t* from, size_t size) {
  const auto head = load<Word>(from);
  const auto tail = load<Word>(from + size - sizeof(Word));
  store(to, head);
  store(to + size - sizeof(Word), tail);
}

inline void move(uint8_t* to, const uint8_t* from, size_t size) {
  if (size < 16) {
    if (size >= 8) return move_ends<uint64_t>(to, from, size);
    if (size >= 4) return move_ends<uint32_t>(to, from, size);
    if (size >= 2) return move_ends<uint16_t>(to, from, size);
    if (size == 1) *to = *from;
    return;
  }
  if (size <= 32) return move_ends<Block>(to, from, size);
  if (size <= 64) return move_ends<Pair>(to, from, size);

  const uintptr_t ahead = reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from);
  if (ahead < size) {
    const auto head = load<Pair>(from);
    for (size_t at = size; at > sizeof(Pair);) {
      at -= sizeof(Pair);
      store(to + at, load<Pair>(from + at));
    }
    store(to, head);
  } else if (size < kLongBytes || -ahead < size) {
    const size_t last = size - sizeof(Pair);
    const auto tail = load<Pair>(from + last);
    for (size_t at = 0; at < last; at += sizeof(Pair)) store(to + at, load<Pair>(from + at));
    store(to + last, tail);
  } else {
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
  }
}

inline void fill(uint8_t* to, uint8_t byte, size_t size) {
  if (size < sizeof(Block)) {
    for (size_t at = 0; at < size; ++at) to[at] = byte;
  } else if (size < kLongBytes) {
    const Block block = Block{} + byte;
    const size_t last = size - sizeof block;
    for (size_t at = 0; at < last; at += sizeof block) store(to + at, block);
    store(to + last, block);
  } else {
    asm volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
  }
}

inline int compare(const uint8_t* left, const uint8_t* right, size_t size) {
  if (size < sizeof(uint64_t)) {
    for (size_t at = 0; at < size; ++at) {
      if (left[at] != right[at]) return left[at] - right[at];
    }
    return 0;
  }
  const size_t last = size - sizeof(uint64_t);
  for (size_t at = 0;; at += sizeof(uint64_t)) {
    if (at > last) at = last;
    const uint64_t ours = __builtin_bswap64(load<uint64_t>(left + at));
    const uint64_t theirs = __builtin_bswap64(load<uint64_t>(right + at));
    if (ours != theirs) return ours < theirs ? -1 : 1;
    if (at == last) return 0;
  }
}

}  // namespace stampede::byte_functions

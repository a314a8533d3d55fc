// YCSB's key distributions: Zipf's law with exponent 0.99 over ten billion ranks, drawn by the
// method of Gray and others ("Quickly generating billion-record synthetic databases", 1994).
//
// bench/etcd_driver draws its keys in the same way, and both are tested against the same values.
#pragma once

#include <cmath>
#include <cstdint>

namespace stampede::zipfian {

constexpr double kTheta = 0.99;
constexpr double kRanks = 1e10;
constexpr double kZeta = 26.46902820178302;  // The sum of 1 / rank^theta over all ranks.
inline const double kZetaOfTwo = 1 + std::pow(0.5, kTheta);
inline const double kEta = (1 - std::pow(2 / kRanks, 1 - kTheta)) / (1 - kZetaOfTwo / kZeta);

// The rank, from 0, that a uniform number in [0, 1) stands for.
inline uint64_t rank(double uniform) {
  if (uniform * kZeta < 1) return 0;
  if (uniform * kZeta < kZetaOfTwo) return 1;
  // The exponent 1 / (1 - theta) is 100, and eight multiplications cost far less than pow().
  const double x = kEta * uniform - kEta + 1;
  const double x4 = (x * x) * (x * x);
  const double x20 = (x4 * x4) * (x4 * x4) * x4;
  return static_cast<uint64_t>(kRanks * ((x20 * x20) * (x20 * x20) * x20));
}

// Spreads the popular ranks over `keys` keys, by FNV-1a of the rank's bytes.
inline uint64_t scramble(uint64_t rank, uint64_t keys) {
  uint64_t hash = 0xcbf29ce484222325;
  for (int i = 0; i < 8; ++i, rank >>= 8) hash = (hash ^ (rank & 0xff)) * 0x100000001b3;
  return hash % keys;
}

}  // namespace stampede::zipfian

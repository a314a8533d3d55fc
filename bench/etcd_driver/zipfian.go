package main

import "math"

// The key distribution of host/client/cli/zipfian.h, which explains it.
const (
	theta = 0.99
	ranks = 1e10
	zeta  = 26.46902820178302
)

var (
	zetaOfTwo = 1 + math.Pow(0.5, theta)
	eta       = (1 - math.Pow(2/ranks, 1-theta)) / (1 - zetaOfTwo/zeta)
)

func rank(uniform float64) uint64 {
	switch {
	case uniform*zeta < 1:
		return 0
	case uniform*zeta < zetaOfTwo:
		return 1
	}
	return uint64(ranks * math.Pow(eta*uniform-eta+1, 100))
}

func scramble(rank, keys uint64) uint64 {
	hash := uint64(0xcbf29ce484222325)
	for range 8 {
		hash = (hash ^ rank&0xff) * 0x100000001b3
		rank >>= 8
	}
	return hash % keys
}

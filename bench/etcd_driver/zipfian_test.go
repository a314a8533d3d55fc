package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// Each line is a uniform number, its rank, and its key of 10,000. The C++ tests read it too.
func TestDrawsTheSharedKeys(t *testing.T) {
	vectors, err := os.ReadFile("testdata/keys.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(vectors)) {
		var uniform float64
		var wantRank, wantKey uint64
		if _, err := fmt.Sscan(line, &uniform, &wantRank, &wantKey); err != nil {
			t.Fatal(err)
		}
		if got := rank(uniform); got != wantRank || scramble(got, 10_000) != wantKey {
			t.Errorf("%v gave rank %d and key %d", uniform, got, scramble(got, 10_000))
		}
	}
}

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	etcd "go.etcd.io/etcd/client/v3"
)

// The share of each workload that only reads. host/client/cli/workload.h has the same mixes.
var readShares = map[string]float64{"a": 0.5, "b": 0.95, "c": 1, "d": 0.95, "e": 0.95, "f": 0.5, "write": 0}

const (
	maxScanKeys = 100
	valueSpread = 1 << 16
	loadBytes   = 1 << 20 // etcd takes up to 1.5 MiB and 128 operations in one transaction.
	loadKeys    = 128
)

type workload struct {
	name      string
	keys      uint64
	valueSize int
	noise     string        // Values are slices of this.
	started   atomic.Uint64 // Inserts.
	finished  atomic.Uint64
}

func newWorkload(name string, keys uint64, valueSize int) *workload {
	noise := make([]byte, valueSize+valueSpread)
	for i := range noise {
		noise[i] = byte(rand.Uint32())
	}
	return &workload{name: name, keys: keys, valueSize: valueSize, noise: string(noise)}
}

func keyName(index uint64) string { return fmt.Sprintf("user%012d", index) }

func (w *workload) value() string {
	start := rand.IntN(valueSpread)
	return w.noise[start : start+w.valueSize]
}

func (w *workload) pickKey() string {
	if w.name != "d" {
		return keyName(scramble(rank(rand.Float64()), w.keys))
	}
	for count := w.keys + w.finished.Load(); ; {
		if age := rank(rand.Float64()); age < count {
			return keyName(count - 1 - age)
		}
	}
}

func (w *workload) load(ctx context.Context, client etcd.KV) error {
	step := uint64(min(loadKeys, max(1, loadBytes/(w.valueSize+1))))
	for first := uint64(0); first < w.keys; first += step {
		var puts []etcd.Op
		for index := first; index < min(first+step, w.keys); index++ {
			puts = append(puts, etcd.OpPut(keyName(index), w.value()))
		}
		if _, err := client.Txn(ctx).Then(puts...).Commit(); err != nil {
			return err
		}
	}
	return nil
}

// runOne performs one operation. Reads are linearizable, which is etcd's default.
func (w *workload) runOne(ctx context.Context, client etcd.KV) (err error) {
	key, reads := w.pickKey(), rand.Float64() < readShares[w.name]
	switch {
	case reads && w.name == "e":
		_, err = client.Get(ctx, key, etcd.WithRange("uses"), etcd.WithLimit(1+rand.Int64N(maxScanKeys)))
		return err
	case reads || w.name == "f":
		if _, err = client.Get(ctx, key); reads || err != nil {
			return err
		}
	case w.name == "d" || w.name == "e":
		key = keyName(w.keys + w.started.Add(1) - 1)
		defer w.finished.Add(1)
	}
	_, err = client.Put(ctx, key, w.value())
	return err
}

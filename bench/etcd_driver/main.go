// Command etcd-driver puts the load of `stampede bench` on etcd, through etcd's own
// client, and prints the same JSON fields.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
)

var (
	endpoints   = flag.String("endpoints", "", "members to send to, with commas between")
	mix         = flag.String("workload", "b", "a to f, or write")
	valueSize   = flag.Int("value-size", 256, "bytes in a value")
	keys        = flag.Uint64("keys", 10_000, "number of keys")
	clients     = flag.Int("clients", 1024, "operations in flight")
	connections = flag.Int("connections", 1, "gRPC clients that share them")
	seconds     = flag.Float64("seconds", 10, "length of the timed phase")
	warmup      = flag.Float64("warmup", 1, "seconds of load before it")
	rate        = flag.Float64("rate", 0, "send this many a second, open-loop")
	timeout     = flag.Duration("timeout", 0, "give up on an operation after this long")
	noLoad      = flag.Bool("no-load", false, "the keys are there already")
)

// Operations that are open at the end get this long to finish.
const drainTime = 10 * time.Second

const tickTime = 100 * time.Millisecond

type tick struct {
	Ops int `json:"ops"`
}

// A sample is one operation. Its times count from the start of the timed phase.
type sample struct {
	began, ended time.Duration
	failed       bool
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func runInTime(ctx context.Context, load *workload, client etcd.KV) error {
	if *timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, *timeout)
		defer cancel()
	}
	return load.runOne(ctx, client)
}

func measure(load *workload, pool []*etcd.Client) []sample {
	start, length := time.Now().Add(duration(*warmup)), duration(*seconds)
	// Not a deadline, which gRPC would send with each call and etcd would set a timer for.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	time.AfterFunc(time.Until(start)+length+drainTime, cancel)
	time.AfterFunc(time.Until(start), func() { fmt.Fprintln(os.Stderr, "measuring") })
	var arrivals atomic.Int64
	// In an open loop an operation begins when it is due, however late a worker comes for it.
	begin := func() time.Duration {
		if *rate == 0 {
			return time.Since(start)
		}
		due := duration(float64(arrivals.Add(1)) / *rate - *warmup)
		time.Sleep(time.Until(start.Add(min(due, length))))
		return due
	}
	samples := make([][]sample, *clients)
	var workers sync.WaitGroup
	for i := range samples {
		workers.Go(func() {
			for began := begin(); began < length; began = begin() {
				err := runInTime(ctx, load, pool[i%len(pool)])
				ended := time.Since(start)
				if ended >= 0 {
					samples[i] = append(samples[i], sample{began, ended, err != nil})
				}
			}
		})
	}
	workers.Wait()
	return slices.Concat(samples...)
}

func summarize(samples []sample) (map[string]any, error) {
	length := duration(*seconds)
	var latencies, ends []time.Duration
	for _, s := range samples {
		if !s.failed {
			latencies = append(latencies, s.ended-s.began)
		}
		if !s.failed && s.ended < length {
			ends = append(ends, s.ended)
		}
	}
	if len(ends) == 0 {
		return nil, errors.New("no operation succeeded")
	}
	slices.Sort(latencies)
	slices.Sort(ends)
	var stall, previous time.Duration
	for _, end := range append(ends, length) {
		stall, previous = max(stall, end-previous), end
	}
	timeline := make([]tick, (length+tickTime-1)/tickTime)
	for _, end := range ends {
		timeline[end/tickTime].Ops++
	}
	quantile := func(share float64) int64 {
		return latencies[int(math.Ceil(share*float64(len(latencies))))-1].Microseconds()
	}
	report := map[string]any{
		"workload": *mix, "value_size": *valueSize, "keys": *keys, "clients": *clients,
		"connections": *connections, "seconds": *seconds,
		"ops": len(ends), "ops_per_s": float64(len(ends)) / *seconds, "errors": len(samples) - len(latencies),
		"p50_us": quantile(0.5), "p99_us": quantile(0.99), "p999_us": quantile(0.999), "max_us": quantile(1),
		"longest_stall_ms": stall.Seconds() * 1000, "timeline": timeline,
	}
	if *rate > 0 {
		report["clients"], report["rate"] = nil, *rate
	}
	return report, nil
}

func run() error {
	if *endpoints == "" {
		return errors.New("--endpoints is missing")
	}
	if _, known := readShares[*mix]; !known {
		return fmt.Errorf("there is no workload %q", *mix)
	}
	if *keys < 1 || *clients < 1 || *connections < 1 || *valueSize < 0 || *seconds <= 0 || *rate < 0 {
		return errors.New("keys, clients, connections, value-size, seconds and rate must be positive")
	}
	pool := make([]*etcd.Client, *connections)
	for i := range pool {
		client, err := etcd.New(etcd.Config{Endpoints: strings.Split(*endpoints, ",")})
		if err != nil {
			return err
		}
		defer client.Close()
		pool[i] = client
	}
	load := newWorkload(*mix, *keys, *valueSize)
	if !*noLoad {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
		defer cancel()
		if err := load.load(ctx, pool[0]); err != nil {
			return err
		}
	}
	report, err := summarize(measure(load, pool))
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(report)
}

func main() {
	flag.Parse()
	debug.SetGCPercent(800) // The driver shares its cores with etcd, so it should take little.
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "etcd-driver:", err)
		os.Exit(1)
	}
}

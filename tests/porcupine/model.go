package main

import (
	"fmt"
	"math"

	"github.com/anishathalye/porcupine"
)

// What the client learned of an operation.
const (
	committed = "committed"
	refused   = "refused" // Known not to have taken effect.
	undecided = "undecided"
)

// An operation is one line of `stampede-client history`. The empty value stands for a missing key,
// and no two writes have the same value.
type operation struct {
	Client  int    `json:"client"`
	Kind    string `json:"kind"` // get, put, del or cas
	Key     string `json:"key"`
	Value   string `json:"value"`  // What a put or a cas writes.
	Expect  string `json:"expect"` // What a cas compares with.
	Outcome string `json:"outcome"`
	Saw     string `json:"saw"`   // The key's value just before. Every committed operation reports it,
	Blind   bool   `json:"blind"` // unless it is a blind write.
	Call    int64  `json:"call_ns"`
	Return  int64  `json:"return_ns"`
}

func (op *operation) validate() error {
	if op.Kind != "get" && op.Kind != "put" && op.Kind != "del" && op.Kind != "cas" {
		return fmt.Errorf("unknown kind %q", op.Kind)
	}
	if op.Outcome != committed && op.Outcome != refused && op.Outcome != undecided {
		return fmt.Errorf("unknown outcome %q", op.Outcome)
	}
	return nil
}

// after gives the key's value once the operation has run.
func (op *operation) after(before string) string {
	switch {
	case op.Kind == "del":
		return ""
	case op.Kind == "put", op.Kind == "cas" && before == op.Expect:
		return op.Value
	}
	return before
}

// registers specifies each key as a register of its own.
var registers = porcupine.Model{
	Partition: byKey,
	Init:      func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		op, before := input.(*operation), state.(string)
		return op.Outcome == undecided || op.Blind || op.Saw == before, op.after(before)
	},
	DescribeOperation: func(input, _ any) string { return fmt.Sprintf("%+v", input) },
}

func byKey(history []porcupine.Operation) [][]porcupine.Operation {
	groups := map[string][]porcupine.Operation{}
	for _, entry := range history {
		key := entry.Input.(*operation).Key
		groups[key] = append(groups[key], entry)
	}
	var parts [][]porcupine.Operation
	for _, group := range groups {
		parts = append(parts, group)
	}
	return parts
}

// toCheck leaves out what cannot matter, and lets an undecided write take effect at any later time.
//
// Each undecided write doubles the search. One whose value nobody saw or expected is left out: as
// every committed operation reports what it found, none but a blind write, which does not care,
// can have followed that write directly.
func toCheck(operations []*operation) []porcupine.Operation {
	noticed := map[string]bool{}
	for _, op := range operations {
		noticed[op.Saw], noticed[op.Expect] = true, true
	}
	var history []porcupine.Operation
	for _, op := range operations {
		entry := porcupine.Operation{ClientId: op.Client, Input: op, Call: op.Call, Return: op.Return}
		if op.Outcome == undecided {
			entry.Return = math.MaxInt64
		}
		mayMatter := op.Outcome == undecided && (op.Kind == "del" || noticed[op.Value])
		if op.Outcome == committed || mayMatter {
			history = append(history, entry)
		}
	}
	return history
}

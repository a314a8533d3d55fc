// Command check-history asks Porcupine whether recorded histories, taken together, are linearizable.
//
// It exits with 0 if they are, 1 if they are not, and 2 if it cannot tell.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

func read(path string) ([]*operation, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	decoder.DisallowUnknownFields()
	var operations []*operation
	for decoder.More() {
		op := new(operation)
		if err = decoder.Decode(op); err == nil {
			err = op.validate()
		}
		if err != nil {
			return nil, fmt.Errorf("%s, operation %d: %w", path, len(operations)+1, err)
		}
		operations = append(operations, op)
	}
	return operations, nil
}

func check(paths []string, timeout time.Duration, picture string) (bool, error) {
	var operations []*operation
	for _, path := range paths {
		more, err := read(path)
		if err != nil {
			return false, err
		}
		operations = append(operations, more...)
	}
	history := toCheck(operations)
	if len(history) == 0 {
		return false, errors.New("there is no operation to check")
	}
	result := porcupine.CheckOperationsTimeout(registers, history, timeout)
	if result == porcupine.Unknown {
		return false, fmt.Errorf("no verdict after %v", timeout)
	}
	if result == porcupine.Illegal && picture != "" {
		_, info := porcupine.CheckOperationsVerbose(registers, history, timeout)
		return false, porcupine.VisualizePath(registers, info, picture)
	}
	return result == porcupine.Ok, nil
}

func main() {
	timeout := flag.Duration("timeout", 2*time.Minute, "give up after this long")
	picture := flag.String("picture", "", "draw a history that is not linearizable in this HTML file")
	flag.Parse()
	linearizable, err := check(flag.Args(), *timeout, *picture)
	if err != nil {
		fmt.Fprintln(os.Stderr, "check-history:", err)
		os.Exit(2)
	}
	if !linearizable {
		fmt.Println("not linearizable")
		os.Exit(1)
	}
	fmt.Println("linearizable")
}

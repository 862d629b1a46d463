// Package jsudf runs functions that users write in JavaScript. The interpreter is given no files, network or modules.
package jsudf

import (
	"errors"
	"runtime/metrics"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/pulsq/pulsq/exec/expr/function"
	"github.com/pulsq/pulsq/internal/types"
	"github.com/pulsq/pulsq/internal/usererr"
)

// DefaultTimeLimit is how long one call may run.
const DefaultTimeLimit = 5 * time.Second

const (
	maxCallDepth  = 1000
	maxHeapGrowth = 1 << 30
)

// Function is a user's declaration.
type Function struct {
	Name   string
	Params []types.Field
	Result *types.Type
	// Body is the statements of a JavaScript function with those parameters.
	Body string
	// NullOnNullInput gives NULL for a NULL argument without running the body.
	NullOnNullInput  bool
	NotDeterministic bool
	// TimeLimit is DefaultTimeLimit if zero.
	TimeLimit time.Duration
}

// Define checks the body's syntax and returns the function, for expr.ResolveWith.
func Define(f Function) (*function.Definition, error) {
	signature := function.Signature{Result: function.Pattern{Exact: f.Result}}
	var names []string
	for _, param := range f.Params {
		names = append(names, param.Name)
		signature.Params = append(signature.Params, function.Pattern{Exact: param.Type})
	}
	program, err := compile(f.Name, `"use strict"; (function(`+strings.Join(names, ", ")+") {"+f.Body+"\n})")
	if err != nil {
		return nil, usererr.Invalidf(usererr.Span{}, "the JavaScript of %s is not valid: %w", f.Name, err)
	}
	if f.TimeLimit == 0 {
		f.TimeLimit = DefaultTimeLimit
	}
	impl := function.Impl{Fails: true, TakesNulls: !f.NullOnNullInput, Build: func(s *function.Site) function.Kernel {
		r := &runner{Function: f, program: program, zone: s.Env.Zone}
		return r.run
	}}
	definition := &function.Definition{
		Name: f.Name, Description: "Defined in this session.",
		Overloads: []function.Overload{{Signature: func() function.Signature { return signature }, Impl: impl}},
	}
	if f.NotDeterministic {
		definition.Volatility = function.Random
	}
	return definition, nil
}

// compile turns source maps off, as the parser would read the file that a comment names.
func compile(name, source string) (*goja.Program, error) {
	tree, err := goja.Parse(name, source, parser.WithDisableSourceMaps)
	if err != nil {
		return nil, err
	}
	return goja.CompileAST(tree, true)
}

// runner is one interpreter, made when it is first needed.
type runner struct {
	Function
	program *goja.Program
	zone    types.Zone

	vm       *goja.Runtime
	callable goja.Callable
	args     []goja.Value
	// calls counts the calls begun, for the watchdog.
	calls atomic.Int64
}

func (r *runner) run(c *function.Call) error {
	if r.vm == nil {
		r.vm = goja.New()
		r.vm.SetMaxCallStackSize(maxCallDepth)
		r.vm.SetParserOptions(parser.WithDisableSourceMaps)
	}
	finished, watched := make(chan struct{}), make(chan struct{})
	go r.watch(finished, watched)
	defer func() {
		close(finished)
		<-watched
		r.vm.ClearInterrupt()
	}()
	if r.callable == nil {
		value, err := r.vm.RunProgram(r.program)
		if err != nil {
			return r.explain(err)
		}
		if r.callable, _ = goja.AssertFunction(value); r.callable == nil {
			return usererr.Failedf("the JavaScript of %s is not the body of one function", r.Name)
		}
	}
	return c.Each(r.call)
}

// watch interrupts a call that has passed a limit. Looking now and then costs less than a timer for each row.
func (r *runner) watch(finished <-chan struct{}, watched chan<- struct{}) {
	defer close(watched)
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	var since time.Time
	var heapBefore uint64
	for call := int64(-1); ; {
		select {
		case <-finished:
			return
		case <-ticker.C:
		}
		metrics.Read(heap)
		switch current := r.calls.Load(); {
		case current != call:
			call, since, heapBefore = current, time.Now(), heap[0].Value.Uint64()
		case time.Since(since) > r.TimeLimit:
			r.vm.Interrupt(usererr.Failedf("a call of %s ran longer than the limit of %s", r.Name, r.TimeLimit))
		case heap[0].Value.Uint64() > heapBefore+maxHeapGrowth:
			r.vm.Interrupt(usererr.Failedf("memory grew by more than the limit of %d MiB during a call of %s", maxHeapGrowth>>20, r.Name))
		}
	}
}

func (r *runner) call(c *function.Call, i int) (err error) {
	r.calls.Add(1)
	r.args = r.args[:0]
	// Converting values can run the user's getters, which throw by panicking.
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case *goja.Exception, *goja.InterruptedError, *goja.StackOverflowError:
			failure, _ := thrown.(error)
			err = r.explain(failure)
		case goja.Value:
			err = usererr.Dataf("%s threw %s", r.Name, thrown)
		default:
			panic(thrown)
		}
	}()
	for _, arg := range c.Args {
		r.args = append(r.args, r.toScript(arg, i))
	}
	result, err := r.callable(goja.Undefined(), r.args...)
	if err != nil {
		return r.explain(err)
	}
	return r.fromScript(c, c.Out, result)
}

func (r *runner) explain(err error) error {
	if interrupted, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return interrupted.Unwrap()
	}
	if _, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return usererr.Dataf("%s nested its calls deeper than the limit of %d", r.Name, maxCallDepth)
	}
	if thrown, ok := errors.AsType[*goja.Exception](err); ok {
		var description string
		if r.vm.Try(func() { description = thrown.Value().String() }) != nil {
			description = "a value with no text"
		}
		return usererr.Dataf("%s threw %s", r.Name, description)
	}
	return err
}

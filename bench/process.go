package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// processCPU returns the CPU time that a running process has used, or zero where there is no /proc.
func processCPU(pid int) (total time.Duration) {
	const tick = 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(stat)); len(fields) > 14 {
		for _, field := range fields[13:15] {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * tick
		}
	}
	return total
}

// startJVMClock returns a function that gives the CPU time that a JVM has used since, without that of its compilers,
// which are busy for minutes after it starts. It gives zero where there is no /proc.
func startJVMClock(pid int) func() time.Duration {
	before := threadTimes(pid)
	return func() (total time.Duration) {
		for thread, used := range threadTimes(pid) {
			total += used - before[thread]
		}
		return total
	}
}

func threadTimes(pid int) map[string]time.Duration {
	times := map[string]time.Duration{}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	for _, thread := range threads {
		name, _ := os.ReadFile(filepath.Join(thread, "comm"))
		stat, _ := os.ReadFile(filepath.Join(thread, "schedstat"))
		var used time.Duration
		if _, err := fmt.Sscan(string(stat), &used); err == nil && !strings.Contains(string(name), "CompilerThre") {
			times[thread] = used
		}
	}
	return times
}

// processMemory returns the bytes that a running process has resident, now and at most, or zeros where there is no /proc.
func processMemory(pid int) (resident, peak int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	bytes := func(label string) (kilobytes int64) {
		_, rest, _ := strings.Cut(string(status), label)
		_, _ = fmt.Sscan(rest, &kilobytes)
		return kilobytes << 10
	}
	return bytes("VmRSS:"), bytes("VmHWM:")
}

//go:build linux

package main

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// samples are measurements in one unit.
type samples struct {
	unit   string
	values []float64
}

func one(value float64, unit string) samples { return samples{unit, []float64{value}} }

func (s *samples) add(took time.Duration) {
	s.unit, s.values = "ms", append(s.values, float64(took)/float64(time.Millisecond))
}

// rank is by the nearest-rank method.
func (s samples) rank(share float64) float64 {
	return slices.Sorted(slices.Values(s.values))[int(math.Ceil(share*float64(len(s.values))))-1]
}

func (s samples) median() float64 { return s.rank(0.5) }

func (s samples) String() string {
	switch len(s.values) {
	case 0:
		return ""
	case 1:
		return figure(s.values[0]) + " " + s.unit
	}
	return fmt.Sprintf("%s (%s) %s", figure(s.median()), figure(s.rank(0.95)), s.unit)
}

func figure(value float64) string {
	if value < 10 && value != math.Trunc(value) {
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.0f", value)
}

func printHeader() {
	fmt.Println("| Work | Syncline: median (95th percentile) | Compared with | Ratio | Target |")
	fmt.Println("|---|---|---|---|---|")
}

func verdict(met bool, target string) string {
	if met {
		return target + ": met"
	}
	return target + ": **missed**"
}

// faster prints a row whose target is to beat the other by a factor.
func faster(work string, ours, other samples, name string, factor float64) {
	ratio := other.median() / ours.median()
	fmt.Printf("| %s | %s | %s: %s | 1 : %.2f | %s |\n", work, ours, name, other, ratio, verdict(ratio >= factor, fmt.Sprintf("1 : %g", factor)))
}

// within prints a row whose target is to cost no more than a factor of the other.
func within(work string, ours, other samples, name string, factor float64) {
	ratio := ours.median() / other.median()
	fmt.Printf("| %s | %s | %s: %s | %.2f : 1 | %s |\n", work, ours, name, other, ratio, verdict(ratio <= factor, fmt.Sprintf("%g : 1", factor)))
}

// under prints a row whose target is a limit.
func under(work string, ours samples, limit float64) {
	fmt.Printf("| %s | %s | | | %s |\n", work, ours, verdict(ours.median() <= limit, one(limit, ours.unit).String()))
}

// noted prints a row that has no target.
func noted(work string, ours, other samples, name string) {
	if name != "" {
		name += ": " + other.String()
	}
	fmt.Printf("| %s | %s | %s | | |\n", work, ours, name)
}

package report

import (
	"math"
	"slices"
	"strconv"
)

// Percentile is the least value that p percent of values do not exceed, and NaN if there are none.
func Percentile(values []float64, p float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	rank := int(math.Ceil(p * float64(len(values)) / 100))
	return slices.Sorted(slices.Values(values))[max(rank, 1)-1]
}

// Median is the middle value, or the mean of the middle two, and NaN if there are none.
func Median(values []float64) float64 {
	n := len(values)
	if n == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

// Number writes a measurement to three significant digits, which is more than a repeat agrees on.
func Number(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
	if rounded >= 1000 && !math.IsInf(rounded, 0) {
		return Count(int(rounded))
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Count writes a whole number in full, with commas.
func Count(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

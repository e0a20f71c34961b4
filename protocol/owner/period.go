package owner

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ErrPeriod says what a period may be.
var ErrPeriod = errors.New("a period is from 1 minute to 7 days, such as 30m, 6h or 2d")

// ParseDuration is like [time.ParseDuration], and also reads a whole number of
// days such as 7d, and units in upper case.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(text)
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(count, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}

// ParsePeriod reads the length of a period as the owner types it.
func ParsePeriod(text string) (time.Duration, error) {
	period, err := ParseDuration(text)
	if err != nil || period < ShortestPeriod || period > LongestPeriod {
		return 0, ErrPeriod
	}
	return period, nil
}

// FormatPeriod writes a length of time to the minute, in a form that
// ParsePeriod reads.
func FormatPeriod(period time.Duration) string {
	switch minutes := int(period.Round(time.Minute).Minutes()); {
	case minutes < 60:
		return fmt.Sprintf("%dm", minutes)
	case minutes%(24*60) == 0:
		return fmt.Sprintf("%dd", minutes/(24*60))
	case minutes%60 == 0:
		return fmt.Sprintf("%dh", minutes/60)
	default:
		return fmt.Sprintf("%dh%dm", minutes/60, minutes%60)
	}
}

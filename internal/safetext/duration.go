package safetext

import (
	"fmt"
	"strings"
	"time"
)

// Duration writes d for a person to read, to the second, as in "2 days 12 hours".
func Duration(d time.Duration) string {
	units := []struct {
		name string
		size time.Duration
	}{{"day", 24 * time.Hour}, {"hour", time.Hour}, {"minute", time.Minute}, {"second", time.Second}}
	if d < 48*time.Hour {
		units = units[1:]
	}
	var parts []string
	for _, unit := range units {
		count := d / unit.size
		d %= unit.size
		if count == 1 {
			parts = append(parts, "1 "+unit.name)
		} else if count > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", count, unit.name))
		}
	}
	if parts == nil {
		return "under a second"
	}
	return strings.Join(parts, " ")
}

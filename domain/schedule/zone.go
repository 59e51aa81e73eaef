package schedule

import (
	_ "embed" // for zones.txt
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for hosts without zone files
)

// zoneList has the names in Go's lib/time/zoneinfo.zip. The time package cannot
// list them, and matches letter case exactly.
//
//go:embed zones.txt
var zoneList string

var zoneSpellings = sync.OnceValue(func() map[string]string {
	names := map[string]string{}
	for name := range strings.FieldsSeq(zoneList) {
		names[strings.ToLower(name)] = name
	}
	return names
})

// abbreviations are refused even where IANA keeps one as a name: someone who
// writes EST nearly always wants New York's summer time too, and would not get it.
var abbreviations = map[string]string{
	"pst pdt pt":       "America/Los_Angeles, America/Vancouver or Asia/Manila",
	"mst mdt mt":       "America/Denver or America/Phoenix",
	"cst cdt ct":       "America/Chicago, America/Mexico_City, America/Havana or Asia/Shanghai",
	"est edt et":       "America/New_York, America/Toronto or America/Panama",
	"ast adt":          "America/Halifax, America/Puerto_Rico or Asia/Riyadh",
	"akst akdt":        "America/Anchorage",
	"hst":              "Pacific/Honolulu",
	"nst ndt":          "America/St_Johns",
	"brt":              "America/Sao_Paulo",
	"ist idt":          "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
	"bst":              "Europe/London or Asia/Dhaka",
	"wet west":         "Europe/Lisbon",
	"cet cest met mez": "Europe/Berlin, Europe/Paris or Africa/Algiers",
	"eet eest":         "Europe/Athens, Europe/Helsinki or Africa/Cairo",
	"msk":              "Europe/Moscow",
	"wat":              "Africa/Lagos",
	"cat sast":         "Africa/Maputo or Africa/Johannesburg",
	"eat":              "Africa/Nairobi",
	"gst":              "Asia/Dubai",
	"pkt":              "Asia/Karachi",
	"sgt hkt":          "Asia/Singapore or Asia/Hong_Kong",
	"jst kst":          "Asia/Tokyo or Asia/Seoul",
	"awst":             "Australia/Perth",
	"acst acdt":        "Australia/Adelaide or Australia/Darwin",
	"aest aedt aet":    "Australia/Sydney or Australia/Brisbane",
	"nzst nzdt":        "Pacific/Auckland",
}

var (
	loadedZones sync.Map // lower-case name to *time.Location
	fixedOffset = regexp.MustCompile(`^(?:utc|gmt)? ?([+-])(\d{1,2})(?::?([0-5]\d))?$`)
)

// ParseZone reads an IANA name in any letter case, or a fixed offset such as
// +05:30 or UTC-3. Empty text is UTC.
func ParseZone(name string) (*time.Location, error) {
	if name == "" || name == "UTC" {
		return time.UTC, nil
	}
	key := keyword(name)
	if loc, ok := loadedZones.Load(key); ok {
		return loc.(*time.Location), nil
	}
	loc, err := loadZone(strings.TrimSpace(name), key)
	if err != nil {
		return nil, err
	}
	loadedZones.Store(key, loc)
	return loc, nil
}

func loadZone(name, key string) (*time.Location, error) {
	if key == "" || key == "utc" || key == "z" {
		return time.UTC, nil
	}
	if parts := fixedOffset.FindStringSubmatch(key); parts != nil {
		return fixedZone(parts[1], parts[2], parts[3])
	}
	for group, meanings := range abbreviations {
		for short := range strings.FieldsSeq(group) {
			if short == key {
				return nil, invalid("%q is an abbreviation, not a time zone", name).Try("it could mean %s", meanings)
			}
		}
	}
	// Only listed names are loaded, so that every node of a cluster can load
	// what one node accepted.
	if spelling, ok := zoneSpellings()[key]; ok {
		return time.LoadLocation(spelling)
	}
	refusal := invalid("%.60q is not a known time zone", name)
	city := "/" + strings.ReplaceAll(key[strings.LastIndex(key, "/")+1:], " ", "_")
	for known := range strings.FieldsSeq(zoneList) {
		if strings.HasSuffix(strings.ToLower(known), city) {
			return nil, refusal.Try("did you mean %s?", known)
		}
	}
	return nil, refusal.Try("use an IANA name such as Europe/Lisbon, or an offset such as +05:30")
}

func fixedZone(sign, hourDigits, minuteDigits string) (*time.Location, error) {
	hours, _ := strconv.Atoi(hourDigits)
	minutes, _ := strconv.Atoi(minuteDigits) // absent is zero
	name := fmt.Sprintf("%s%02d:%02d", sign, hours, minutes)
	offset := hours*3600 + minutes*60
	if offset > 18*3600 {
		return nil, invalid("the offset %s is more than 18 hours from UTC", name)
	}
	if sign == "-" {
		offset = -offset
	}
	return time.FixedZone(name, offset), nil
}

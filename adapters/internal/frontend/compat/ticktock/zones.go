package ticktock

import (
	"regexp"
	"time"

	"github.com/belfry/belfry/domain/schedule"
)

// shortZones holds java.time.ZoneId.SHORT_IDS, and then the other short ids that
// Java knows and Belfry refuses as abbreviations.
var shortZones = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Harare",
	"CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa",
	"ECT": "Europe/Paris", "EST": "-05:00", "HST": "-10:00", "IET": "America/Indiana/Indianapolis", //nolint:misspell // European Central Time
	"IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "MST": "-07:00",
	"NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix",
	"PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",

	"CET": "Europe/Brussels", "EET": "Europe/Athens", "MET": "Europe/Brussels", "WET": "Europe/Lisbon", "UT": "UTC", "Z": "UTC",
}

var offsetZone = regexp.MustCompile(`^(?:GMT|UTC|UT)?([+-][\d:]+)$`)

// javaZone reads a Java zone id, in which letter case matters.
func javaZone(id string) (*time.Location, bool) {
	if offset := offsetZone.FindStringSubmatch(id); offset != nil {
		zone, err := schedule.ParseZone(offset[1])
		return zone, err == nil
	}
	if name, short := shortZones[id]; short {
		id = name
	}
	zone, err := schedule.ParseZone(id)
	return zone, err == nil && zone.String() == id
}

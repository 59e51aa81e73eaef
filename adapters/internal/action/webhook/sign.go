package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"
	"time"
)

// signingKey reads a secret. A value that begins with whsec_ is a key in base64;
// any other text is the key itself.
func signingKey(value string) ([]byte, error) {
	key := []byte(value)
	if encoded, ok := strings.CutPrefix(value, "whsec_"); ok {
		var err error
		if key, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n")); err != nil {
			return nil, errors.New("the signing secret begins with whsec_, but the rest is not base64")
		}
	}
	if len(key) == 0 {
		return nil, errors.New("the signing secret is empty")
	}
	return key, nil
}

// appendSignature adds the headers of Standard Webhooks. The time is the
// attempt's, not the due time, since receivers refuse an old one as a replay.
func appendSignature(b, key []byte, id string, now time.Time, body []byte) []byte {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	b = appendHeader(b, "Webhook-Id", id)
	b = appendHeader(b, "Webhook-Timestamp", timestamp)
	return appendHeader(b, "Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}

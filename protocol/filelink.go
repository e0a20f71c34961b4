package protocol

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
)

// A download URL's token is a secret and then its tag, both in base32 characters.
const fileSecretLength, fileTagLength = 26, 16

// FileLinkKey is given to a device by its relay, to tag the tokens of its download URLs.
// A tag authorizes nothing. It lets the relay refuse a token that was never issued
// without asking the device.
type FileLinkKey string

// NewToken returns the token for a new download URL.
func (k FileLinkKey) NewToken() string { return k.tagged(rand.Text()[:fileSecretLength]) }

// Issued reports whether a token was made with this key.
func (k FileLinkKey) Issued(token string) bool {
	return len(token) == fileSecretLength+fileTagLength && hmac.Equal([]byte(token), []byte(k.tagged(token[:fileSecretLength])))
}

func (k FileLinkKey) tagged(secret string) string {
	mac := hmac.New(sha256.New, []byte(k))
	mac.Write([]byte(secret))
	return secret + base32.StdEncoding.EncodeToString(mac.Sum(nil))[:fileTagLength]
}

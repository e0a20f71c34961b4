package pairing

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
	"unicode"

	"github.com/holdfast/holdfast/protocol/pairapi"
)

// alphabet is Crockford's, which has no I, L, O or U to misread.
const (
	alphabet   = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	codeLength = 8 // 40 bits
)

// A code is codeLength characters of the alphabet.
type code string

// String spells the code as it is shown.
func (c code) String() string { return string(c[:codeLength/2] + "-" + c[codeLength/2:]) }

// parseCode reads a code in any case, with any dashes and spaces, and with the
// letters that are mistaken for digits.
func parseCode(typed string) (code, bool) {
	text := strings.Map(func(r rune) rune {
		switch r = unicode.ToUpper(r); {
		case unicode.In(r, unicode.White_Space, unicode.Dash, unicode.Cf):
			return -1
		case r == 'O':
			return '0'
		case r == 'I' || r == 'L':
			return '1'
		}
		return r
	}, typed)
	return code(text), len(text) == codeLength && strings.Trim(text, alphabet) == ""
}

// A ticket is a pairing that has been started. The machine holds it, signed, so
// that starting one costs the relay no memory.
type ticket struct {
	Machine pairapi.Machine `json:"machine"`
	Expires time.Time       `json:"expires"`
	// Claim names the invitation by which the owner has consented beforehand, if any.
	Claim string `json:"claim,omitempty"`
	Nonce string `json:"nonce"`

	code code
}

// A signer issues tickets. Its key is not stored, so a restart ends them all.
type signer struct{ key string }

func newSigner() signer { return signer{rand.Text()} }

func (s signer) issue(machine pairapi.Machine, claim string, expires time.Time) (string, code, error) {
	body, err := json.Marshal(ticket{Machine: machine, Claim: claim, Expires: expires, Nonce: rand.Text()})
	payload := base64.RawURLEncoding.EncodeToString(body)
	return payload + "." + s.signature(payload), s.codeOf(payload), err
}

func (s signer) open(text string) (t ticket, ok bool) {
	payload, signature, _ := strings.Cut(text, ".")
	if len(text) > pairapi.MaxBytes || !hmac.Equal([]byte(signature), []byte(s.signature(payload))) {
		return t, false
	}
	body, err := base64.RawURLEncoding.DecodeString(payload)
	t.code = s.codeOf(payload)
	return t, err == nil && json.Unmarshal(body, &t) == nil
}

func (s signer) signature(payload string) string {
	return base64.RawURLEncoding.EncodeToString(s.sum("ticket", payload))
}

// codeOf is keyed, so nobody can search for a ticket that has a given code.
func (s signer) codeOf(payload string) code {
	return code(base32.NewEncoding(alphabet).EncodeToString(s.sum("code", payload))[:codeLength])
}

func (s signer) sum(purpose, payload string) []byte {
	mac := hmac.New(sha256.New, []byte(s.key))
	mac.Write([]byte(purpose + ":" + payload))
	return mac.Sum(nil)
}

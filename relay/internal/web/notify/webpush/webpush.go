// Package webpush makes Web Push requests: a message encrypted for one browser
// (RFC 8291), from a sender that signs for it (RFC 8292).
package webpush

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	// recordSize is the largest body that every push service must take.
	recordSize = 4096
	saltSize   = 16
	authSize   = 16
	// tokenLife is half of the most that RFC 8292 allows, in case a clock is off.
	tokenLife = 12 * time.Hour
)

// Subscription is a browser's PushSubscription, as it turns itself into JSON.
type Subscription struct {
	Endpoint string `json:"endpoint"`
	Keys     struct {
		P256dh string `json:"p256dh"`
		Auth   string `json:"auth"`
	} `json:"keys"`
}

// Check says what is wrong with a subscription, without contacting anyone.
func (s Subscription) Check() error {
	if u, err := url.Parse(s.Endpoint); err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return errors.New("the browser's push address is not an https URL")
	}
	_, _, err := s.keys()
	return err
}

func (s Subscription) keys() (browser *ecdh.PublicKey, auth []byte, err error) {
	decode := func(text string) []byte {
		raw, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "=")) // a wrong length is caught below
		return raw
	}
	browser, err = ecdh.P256().NewPublicKey(decode(s.Keys.P256dh))
	if auth = decode(s.Keys.Auth); err != nil || len(auth) != authSize {
		return nil, nil, errors.New("the browser's push keys are malformed")
	}
	return browser, auth, nil
}

// NewKey returns a private key for a Sender.
func NewKey() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	return key.Bytes()
}

// Sender is who a push service sees messages come from.
type Sender struct {
	// PublicKey is what a browser subscribes with, in base64url.
	PublicKey string
	key       *ecdsa.PrivateKey
	contact   string
}

// NewSender takes a key from NewKey, and an https URL by which a push service
// can identify the sender.
func NewSender(privateKey []byte, contact string) (*Sender, error) {
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), privateKey)
	if err != nil {
		return nil, err
	}
	public, err := key.PublicKey.Bytes()
	return &Sender{PublicKey: base64.RawURLEncoding.EncodeToString(public), key: key, contact: contact}, err
}

// Request returns the request that delivers a message, unless the browser stays
// out of reach for longer than life.
func (s *Sender) Request(ctx context.Context, to Subscription, message []byte, life time.Duration) (*http.Request, error) {
	oneUse, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	salt := make([]byte, saltSize)
	rand.Read(salt)
	body, err := encrypt(to, message, oneUse, salt)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.Endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	audience := "https://" + strings.TrimSuffix(request.URL.Host, ":443")
	token, err := jwt.NewWithClaims(jwt.SigningMethodES256, jwt.MapClaims{"aud": audience, "exp": time.Now().Add(tokenLife).Unix(), "sub": s.contact}).SignedString(s.key)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "vapid t="+token+", k="+s.PublicKey)
	request.Header.Set("Content-Encoding", "aes128gcm")
	request.Header.Set("Content-Type", "application/octet-stream")
	request.Header.Set("TTL", strconv.Itoa(int(life.Seconds())))
	request.Header.Set("Urgency", "high")
	return request, nil
}

// encrypt returns a header and one record, in the aes128gcm coding of RFC 8188.
func encrypt(to Subscription, message []byte, oneUse *ecdh.PrivateKey, salt []byte) ([]byte, error) {
	browser, auth, err := to.keys()
	if err != nil {
		return nil, err
	}
	shared, err := oneUse.ECDH(browser)
	if err != nil {
		return nil, err
	}
	sender := oneUse.PublicKey().Bytes()
	material, materialErr := hkdf.Key(sha256.New, shared, auth, "WebPush: info\x00"+string(browser.Bytes())+string(sender), 32)
	key, keyErr := hkdf.Key(sha256.New, material, salt, "Content-Encoding: aes128gcm\x00", 16)
	nonce, nonceErr := hkdf.Key(sha256.New, material, salt, "Content-Encoding: nonce\x00", 12)
	block, blockErr := aes.NewCipher(key)
	if err := errors.Join(materialErr, keyErr, nonceErr, blockErr); err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	const lastRecord = 2
	header := slices.Concat(salt, binary.BigEndian.AppendUint32(nil, recordSize), []byte{byte(len(sender))}, sender)
	body := gcm.Seal(header, nonce, append(slices.Clone(message), lastRecord), nil)
	if len(body) > recordSize {
		return nil, fmt.Errorf("a push message of %d bytes is too long", len(message))
	}
	return body, nil
}

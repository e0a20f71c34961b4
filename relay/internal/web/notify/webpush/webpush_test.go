package webpush

import (
	"crypto/ecdh"
	"encoding/base64"
	"encoding/json"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/holdfast/holdfast/deploy/need"
)

// The example in section 5 of RFC 8291.
const (
	exampleMessage    = "When I grow up, I want to be a watermelon"
	exampleSenderKey  = "yfWPiYE-n46HLnH0KqZOF1fJJU3MYrct3AELtAQ-oRw"
	exampleBrowserKey = "q1dXpw3UpT5VOmu_cf_v6ih07Aems3njxI-JWgLcM94"
	exampleSalt       = "DGv6ra1nlYgDCS1FRnbzlw"
	exampleBody       = "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27ml" +
		"mlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6PBru3jl7A_yl95bQpu6cVPT" +
		"pK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN"
)

func exampleSubscription() (s Subscription) {
	s.Endpoint = "https://push.example.net/push/JzLQ3raZJfFBR0aqvOMsLrt54w4rJUsV"
	s.Keys.P256dh = "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4"
	s.Keys.Auth = "BTBZMqHH6r4Tts7J_aSIgg"
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var encoding = base64.RawURLEncoding

func TestEncryptionGivesTheExampleOfRFC8291(t *testing.T) {
	sender := must(ecdh.P256().NewPrivateKey(must(encoding.DecodeString(exampleSenderKey))))
	body := must(encrypt(exampleSubscription(), []byte(exampleMessage), sender, must(encoding.DecodeString(exampleSalt))))
	if got := encoding.EncodeToString(body); got != exampleBody {
		t.Errorf("got %s", got)
	}
}

// decoder opens each request with npm's http_ece, and checks its token with Node's crypto.
const decoder = `
const crypto = require("node:crypto"), ece = require(process.argv[1] + "/http_ece");
const { privateKey, auth, requests } = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
const raw = (text) => Buffer.from(text, "base64url");
const browser = crypto.createECDH("prime256v1");
browser.setPrivateKey(raw(privateKey));
console.log(JSON.stringify(requests.map(({ body, authorization }) => {
  const [, head, claims, signature, k] = authorization.match(/^vapid t=([^.]+)\.([^.]+)\.([^.]+), k=(.+)$/);
  const jwk = { kty: "EC", crv: "P-256", x: raw(k).subarray(1, 33).toString("base64url"), y: raw(k).subarray(33).toString("base64url") };
  const key = { key: crypto.createPublicKey({ key: jwk, format: "jwk" }), dsaEncoding: "ieee-p1363" };
  return {
    ...JSON.parse(raw(claims)), signed: crypto.verify("sha256", Buffer.from(head + "." + claims), key, raw(signature)),
    message: ece.decrypt(raw(body), { version: "aes128gcm", privateKey: browser, authSecret: auth }).toString(),
  };
})));`

func TestAnIndependentDecoderOpensEachMessage(t *testing.T) {
	const contact, longest = "https://relay.example.com", 3993
	node := exec.Command(need.UnixProgram(t, "node"), "-e", decoder, need.Path(t, "HOLDFAST_TEST_NODE_MODULES"))
	sender, to := must(NewSender(must(NewKey()), contact)), exampleSubscription()
	messages := []string{"", `{"title":"büro ✓"}`, "ends in \x02\x00", strings.Repeat("x", longest)}
	var requests []map[string]string
	for _, message := range messages {
		request := must(sender.Request(t.Context(), to, []byte(message), time.Hour))
		requests = append(requests, map[string]string{"body": encoding.EncodeToString(must(io.ReadAll(request.Body))), "authorization": request.Header.Get("Authorization")})
	}
	node.Stdin = strings.NewReader(string(must(json.Marshal(map[string]any{"privateKey": exampleBrowserKey, "auth": to.Keys.Auth, "requests": requests}))))
	printed, err := node.CombinedOutput()
	var opened []struct {
		Message, Aud, Sub string
		Exp               int64
		Signed            bool
	}
	if err != nil || json.Unmarshal(printed, &opened) != nil || len(opened) != len(messages) {
		t.Fatalf("%v: %s", err, printed)
	}
	for i, got := range opened {
		life := time.Until(time.Unix(got.Exp, 0))
		if got.Message != messages[i] || !got.Signed || got.Aud != "https://push.example.net" || got.Sub != contact || life <= 0 || life > 24*time.Hour {
			t.Errorf("message %d opened as %.300v", i, got)
		}
	}
	if _, err := sender.Request(t.Context(), to, make([]byte, longest+1), time.Hour); err == nil {
		t.Error("a message that no push service need take was made")
	}
}

func TestMalformedSubscriptionsAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*Subscription){
		"":              func(*Subscription) {},
		"http":          func(s *Subscription) { s.Endpoint = "http://push.example.net/a" },
		"no host":       func(s *Subscription) { s.Endpoint = "https:///a" },
		"credentials":   func(s *Subscription) { s.Endpoint = "https://a:b@push.example.net/a" },
		"off the curve": func(s *Subscription) { s.Keys.P256dh = strings.Replace(s.Keys.P256dh, "sr7N", "sr7M", 1) },
		"short secret":  func(s *Subscription) { s.Keys.Auth = "AAAA" },
	} {
		s := exampleSubscription()
		spoil(&s)
		if err := s.Check(); (err == nil) != (name == "") {
			t.Errorf("%q: %v", name, err)
		}
	}
}

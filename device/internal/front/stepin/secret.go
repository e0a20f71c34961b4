package stepin

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"time"

	"github.com/holdfast/holdfast/device/internal/control"
	"github.com/holdfast/holdfast/device/internal/holder"
	"github.com/holdfast/holdfast/protocol"
	"github.com/holdfast/holdfast/protocol/owner"
	"github.com/holdfast/holdfast/protocol/visible"
)

// offerLife is how long an unused key is kept.
const offerLife = 5 * time.Minute

// offer is a prompt that a page was shown, and the key for its answer.
type offer struct {
	owner.SecretOffer
	session owner.Session
	key     *ecdh.PrivateKey
	// token ties the answer to the moment at which the prompt was read.
	token string
}

func (s *Service) admitSecret(session owner.Session) error {
	if !s.config.RemoteSecrets() {
		return protocol.Errorf(protocol.Forbidden, `this machine takes passwords only in its console. To change that, put "remoteSecrets": true in its config.json.`)
	}
	return s.config.Gate.AdmitOwner(session.Profile)
}

// offerSecret serves owner.ControlOfferSecret. It replaces the session's last offer.
func (s *Service) offerSecret(ctx context.Context, target owner.SessionTarget) (owner.SecretOffer, error) {
	session, err := s.liveSession(ctx, target.SessionID)
	if err == nil {
		err = s.admitSecret(session)
	}
	if err != nil {
		return owner.SecretOffer{}, err
	}
	question, err := ask[holder.Question](ctx, s.config.Shells, holder.ControlAskSecret, target)
	if err != nil {
		return owner.SecretOffer{}, err
	}
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		return owner.SecretOffer{}, err
	}
	made := &offer{session: session, key: key, token: question.Token, SecretOffer: owner.SecretOffer{
		SessionID: session.ID, State: question.State, Key: key.PublicKey().Bytes(),
		Inside: visible.Line(question.Inside), Command: visible.Line(question.Command), Prompt: visible.Line(question.Prompt),
	}}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offers[session.ID] = made
	shown := made.SecretOffer // so that the timer does not keep the private key
	time.AfterFunc(offerLife, func() { s.takeOffer(shown.SessionID, shown.Key) })
	return shown, nil
}

// takeOffer removes and returns a session's offer, if it has this key.
func (s *Service) takeOffer(sessionID string, key []byte) *offer {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.offers[sessionID]
	if found == nil || !bytes.Equal(found.Key, key) {
		return nil
	}
	delete(s.offers, sessionID)
	return found
}

// openSecret serves owner.ControlSealedSecret. The key is spent, whatever comes of it.
func (s *Service) openSecret(ctx context.Context, sealed owner.SealedSecret) (control.None, error) {
	offered := s.takeOffer(sealed.SessionID, sealed.OfferKey)
	if offered == nil {
		return control.None{}, protocol.Errorf(protocol.NotFound, "the key for that prompt has been used or has expired, so nothing was typed.")
	}
	err := s.admitSecret(offered.session)
	if err == nil {
		err = sealed.Check(time.Time{})
	}
	if err != nil {
		return control.None{}, err
	}
	padded, err := offered.decrypt(sealed)
	defer clear(padded)
	if err != nil {
		return control.None{}, protocol.Errorf(protocol.InvalidArgument, "the password was not encrypted for this prompt, so nothing was typed.")
	}
	if err := s.recordFirst("secret", offered.session); err != nil {
		return control.None{}, err
	}
	defer s.config.Gate.Touch()
	secret := holder.Secret{Token: offered.token, Value: bytes.TrimRight(padded, "\x00"), Confirmed: sealed.Confirmed}
	if _, err := ask[control.None](ctx, s.config.Shells, holder.ControlSendSecret, secret); err != nil {
		return control.None{}, err
	}
	s.config.Events.Notice("A password for session %s was typed on the dashboard.", offered.SessionID)
	return control.None{}, nil
}

// decrypt follows the description at owner.SealedSecret.
func (o *offer) decrypt(sealed owner.SealedSecret) ([]byte, error) {
	pageKey, err := ecdh.P256().NewPublicKey(sealed.PageKey)
	if err != nil {
		return nil, err
	}
	shared, err := o.key.ECDH(pageKey)
	if err != nil {
		return nil, err
	}
	const keyBytes = 32
	key, err := hkdf.Key(sha256.New, shared, nil, strings.Join([]string{owner.SecretContext, o.SessionID, o.Inside, o.Command, o.Prompt}, "\x00"), keyBytes)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	return gcm.Open(nil, make([]byte, gcm.NonceSize()), sealed.Ciphertext, nil)
}

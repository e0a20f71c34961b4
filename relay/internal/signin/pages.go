package signin

import (
	_ "embed"
	"encoding/json"
	"net/http"

	"github.com/go-webauthn/webauthn/protocol"

	"github.com/holdfast/holdfast/relay/internal/page"
)

const scriptPath = "/signin/passkey.js"

var (
	//go:embed web/passkey.js
	script []byte
	//go:embed web/assertion.html
	assertionHTML string
	//go:embed web/claim.html
	claimHTML string
	//go:embed web/passkeys.html
	passkeysHTML string

	assertionPage = page.New[assertionView](assertionHTML)
	claimPage     = page.New[claimView](claimHTML)
	passkeysPage  = page.New[passkeysView](passkeysHTML)
)

type assertionView struct {
	Title, State, Options, Problem, Command string
	CanCancel                               bool
}

type claimView struct {
	Title, Host, Command string
	Claimed              bool
}

type passkeysView struct {
	CSRF     string
	Passkeys []passkeyRow
}

type passkeyRow struct {
	ID, Name, Added, LastUsed, OtherHost string
	Current, Removable                   bool
}

func serveScript(w http.ResponseWriter, _ *http.Request) {
	page.Secure(w)
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	w.Write(script)
}

func encodeJSON[T protocol.PublicKeyCredentialRequestOptions | protocol.PublicKeyCredentialCreationOptions](options T) string {
	text, _ := json.Marshal(options) // these types always encode
	return string(text)
}

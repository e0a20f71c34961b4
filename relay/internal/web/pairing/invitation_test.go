package pairing

import (
	"encoding/json"
	"net/http"
	"net/url"
	"testing"

	"github.com/holdfast/holdfast/protocol/pairapi"
)

func TestSigningEveryoneOutEndsAnInvitationThatIsHalfUsed(t *testing.T) {
	f := newFixture(t)
	request := pairapi.Request{Machine: pairapi.Machine{Name: "laptop"}}
	invitation := read(f.browser.PostForm(f.url+"/api/invitation", url.Values{"csrf": {f.csrf}})).want(t, http.StatusOK, `"`)
	must(t, json.Unmarshal([]byte(invitation), &request.Invitation))
	body, err := json.Marshal(request)
	must(t, err)
	var first, second pairapi.Offer
	must(t, json.Unmarshal([]byte(f.ask(body).body), &first))
	must(t, json.Unmarshal([]byte(f.ask(body).body), &second))
	if !first.Invited || second.Invited {
		t.Fatalf("invited: the first machine %t, the second %t", first.Invited, second.Invited)
	}

	must(t, f.config.Owner.EndAll())
	f.hear(f.wantDial(first.Ticket, http.StatusSwitchingProtocols), pairapi.Ended)
	f.wantDevices("")
}

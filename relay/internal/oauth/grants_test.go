package oauth

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"go.etcd.io/bbolt"
	"pgregory.net/rapid"
)

func TestGrants(t *testing.T) {
	cases{
		"are listed and announced": func(t *testing.T, r *relay) {
			access, _ := r.claude().connect()
			r.advance(10 * time.Minute)
			r.newClient("CLI", "http://localhost/cb").connect()
			equal(t, "caller", r.call(access).field("GrantID"), r.Grants()[1].ID)
			newer, older := r.Grants()[0], r.Grants()[1]
			equal(t, "hosts", newer.RedirectHost+" "+older.RedirectHost, "localhost claude.ai")
			equal(t, "use recorded", older.LastUsed.Sub(older.Created) >= 10*time.Minute, true)
			equal(t, "events", r.announced(), "grant Claude; grant CLI")
		},
		"end on the next call, one at a time, for good": func(t *testing.T, r *relay) {
			c := r.claude()
			access, refresh := c.connect()
			other, _ := c.connect()
			id := r.call(access).is(http.StatusOK).field("GrantID")
			must(t, r.RevokeGrant(id))
			for range 2 {
				r.call(access).is(http.StatusUnauthorized, "revoked")
				c.renew(refresh).refused("invalid_grant")
				r.call(other).is(http.StatusOK)
				r.restart()
			}
			equal(t, "again", errors.Is(r.RevokeGrant(id), ErrUnknownGrant), true)
			equal(t, "events", r.announced(), "grant Claude; grant Claude (2); revoke Claude")
		},
		"can be given up by their own client only": func(_ *testing.T, r *relay) {
			c, a := r.claude(), r.agent()
			access, refresh := c.connect()
			r.claude().renew(refresh).refused("invalid_grant")
			c.renew(access).refused("invalid_grant")
			a.post("/revoke", url.Values{"token": {access}, "client_id": {r.claude().id}}).refused("invalid_grant")
			a.post("/revoke", url.Values{"token": {r.Grants()[0].ID}}).is(http.StatusOK)
			a.post("/revoke", url.Values{}).refused("invalid_request")
			r.call(access).is(http.StatusOK)
			a.post("/revoke", url.Values{"token": {access}}).is(http.StatusOK)
			c.renew(refresh).refused("invalid_grant")
		},
		"all end on a live relay, with codes and sessions": func(t *testing.T, r *relay) {
			c, browser := r.claude(), r.ownerBrowser()
			access, _ := c.connect()
			code := c.code()
			n, err := r.RevokeAll()
			must(t, err)
			equal(t, "ended", n, 1)
			for range 2 {
				r.call(access).is(http.StatusUnauthorized)
				c.redeem(code).refused("invalid_grant")
				browser.get("/").is(http.StatusSeeOther)
				r.restart()
			}
			c.connect()
		},
		"all end on a stopped relay": func(t *testing.T, r *relay) {
			c, browser := r.claude(), r.ownerBrowser()
			access, refresh := c.connect()
			for _, want := range []int{1, 0} {
				must(t, r.db.Update(func(tx *bbolt.Tx) error {
					n, err := RevokeAll(tx)
					equal(t, "ended", n, want)
					return err
				}))
			}
			r.restart()
			r.call(access).is(http.StatusUnauthorized)
			c.renew(refresh).refused("invalid_grant")
			browser.get("/").is(http.StatusSeeOther)
			c.connect()
		},
		"last while used, and lapse when not": func(t *testing.T, r *relay) {
			c := r.claude()
			_, refresh := c.connect()
			for range 3 {
				r.advance(89 * 24 * time.Hour)
				r.restart()
				_, refresh = c.renew(refresh).tokens()
			}
			r.advance(91 * 24 * time.Hour)
			c.renew(refresh).refused("invalid_grant")
			equal(t, "listed", len(r.Grants()), 0)
			c.connect()
			equal(t, "stored", len(r.grants.All()), 1)
		},
		"are limited in number, the longest unused going first": func(t *testing.T, r *relay) {
			c := r.claude()
			used, _ := c.connect()
			unused, _ := c.connect()
			for i := range maxGrants - 2 {
				id := grantID(strings.Repeat("x", i))
				r.grants.Set(id, grant{Grant: Grant{ID: id, LastUsed: time.Now().Add(time.Minute)}})
			}
			r.advance(2 * time.Minute)
			r.call(used).is(http.StatusOK)
			c.connect()
			equal(t, "grants", len(r.Grants()), maxGrants)
			r.call(used).is(http.StatusOK)
			r.call(unused).is(http.StatusUnauthorized)
		},
		"do not follow the relay to another address": func(_ *testing.T, r *relay) {
			c := r.claude()
			access, refresh := c.connect()
			r.restart(func(c *Config) { c.URL = "https://moved.example" })
			r.call(access).is(http.StatusUnauthorized)
			c.renew(refresh, "resource", "").refused("invalid_grant")
		},
	}.run(t)
}

func TestFullDisk(t *testing.T) {
	cases{
		"start and calls write nothing": func(t *testing.T, r *relay) {
			access, _ := r.claude().connect()
			writes := r.db.writes.Load()
			r.restart()
			r.advance(5 * time.Minute)
			r.call(access).is(http.StatusOK)
			equal(t, "writes", r.db.writes.Load(), writes)
		},
		"clients refresh, across a restart, and the owner signs in": func(_ *testing.T, r *relay) {
			c := r.claude()
			access, refresh := c.connect()
			r.db.full.Store(true)
			for range 3 {
				_, refresh = c.renew(refresh).tokens()
				r.advance(5 * time.Minute)
				access, refresh = c.renew(refresh).tokens()
				r.restart()
			}
			r.call(access).is(http.StatusOK)
			r.ownerBrowser()
		},
		"a new grant is refused until there is room": func(t *testing.T, r *relay) {
			c := r.claude()
			code := c.code()
			r.db.full.Store(true)
			c.redeem(code).is(http.StatusServiceUnavailable, "temporarily_unavailable")
			equal(t, "events", r.announced(), "")
			r.db.full.Store(false)
			c.redeem(code).is(http.StatusOK)
			r.restart()
			equal(t, "grants", len(r.Grants()), 1)
		},
		"revoking works at once, and says that it was not saved": func(t *testing.T, r *relay) {
			access, _ := r.claude().connect()
			id := r.Grants()[0].ID
			r.db.full.Store(true)
			if err := r.RevokeGrant(id); err == nil || !strings.Contains(err.Error(), "a restart would undo it") {
				t.Errorf("RevokeGrant: %v", err)
			}
			r.call(access).is(http.StatusUnauthorized)
			r.db.full.Store(false)
			equal(t, "second try", errors.Is(r.RevokeGrant(id), ErrUnknownGrant), true)
			r.restart()
			r.call(access).is(http.StatusUnauthorized)
		},
	}.run(t)
}

// The model remembers when every token was replaced; the grant, only a few.
func TestRotationAgreesWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var g grant
		var replaced []time.Time
		now := time.Unix(0, 0)
		for range rapid.IntRange(1, 200).Draw(t, "steps") {
			now = now.Add(time.Duration(rapid.SampledFrom([]int{0, 0, 0, 0, 1, 60, 121}).Draw(t, "seconds")) * time.Second)
			behind := min(len(replaced), rapid.SampledFrom([]int{0, 0, 0, 0, 1, 2, 64, 65}).Draw(t, "behind"))
			shown := len(replaced) - behind
			want := behind == 0 || behind <= maxRotations && now.Sub(replaced[shown]) <= reuseWindow
			if behind == 0 {
				replaced = append(replaced, now)
			}
			if got := g.rotate(shown, now); got != want || g.Generation != len(replaced) || len(g.Rotations) > maxRotations {
				t.Fatalf("token %d accepted: %v, want %v; grant %+v", shown, got, want, g)
			}
		}
	})
}

func TestFixedToken(t *testing.T) {
	t.Parallel()
	local := Caller{GrantID: "local", ClientName: "Local client"}
	for _, c := range []struct {
		token, header string
		want          Caller
	}{
		{"secret", "Bearer secret", local}, {"secret", "Bearer secre", Caller{}}, {"secret", "", Caller{}}, {"", "Bearer ", Caller{}},
	} {
		var got Caller
		req := httptest.NewRequest(http.MethodPost, "/mcp", http.NoBody)
		req.Header.Set("Authorization", c.header)
		RequireFixedToken(c.token, local, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			got = CallerOf(auth.TokenInfoFromContext(r.Context()))
		})).ServeHTTP(httptest.NewRecorder(), req)
		equal(t, c.header, got, c.want)
	}
}

// BenchmarkRequireToken sets the check beside the loopback request that it guards.
func BenchmarkRequireToken(b *testing.B) {
	r := startRelayOn(b, httptest.NewServer)
	access, _ := r.claude().connect()
	b.Run("check", func(b *testing.B) {
		req := httptest.NewRequest(http.MethodPost, "/mcp", http.NoBody)
		req.Header.Set("Authorization", "Bearer "+access)
		w, handler := httptest.NewRecorder(), r.RequireToken(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		b.ReportAllocs()
		for b.Loop() {
			handler.ServeHTTP(w, req)
		}
		equal(b, "status", w.Code, http.StatusOK)
	})
	b.Run("request", func(b *testing.B) {
		for b.Loop() {
			r.call(access).is(http.StatusOK)
		}
	})
}

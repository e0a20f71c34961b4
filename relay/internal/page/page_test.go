package page

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestTextStaysText(t *testing.T) {
	const hostile = `"><img src=x>`
	link := Anchor{Label: hostile, Href: "javascript:alert(1)"}
	w := httptest.NewRecorder()
	Message{Site: hostile, Title: hostile, Text: hostile, Detail: hostile, Next: hostile, Action: link}.Render(w)
	New[string](`{{.}}`).Render(w, Page{Title: hostile, CSRF: hostile, Nav: []Anchor{link}}, hostile)
	if html := w.Body.String(); strings.Contains(html, "<img") || strings.Contains(html, "javascript:") || !strings.Contains(html, "&lt;img") {
		t.Error(html)
	}
}

func TestPolicyAllowsOnlyWhatAPageAsksFor(t *testing.T) {
	for _, c := range []struct {
		page       Page
		has, lacks string
	}{
		{Page{}, "form-action 'self'", "script-src"},
		{Page{}, "'sha256-", "unsafe"},
		{Page{FormsLeave: true}, "base-uri 'none'", "form-action"},
		{Page{Scripts: []string{"/app.js"}}, "script-src 'self';", "unsafe"},
		{Page{InlineStyles: true}, "style-src 'self' 'unsafe-inline'", "sha256"},
	} {
		w := httptest.NewRecorder()
		New[int](``).Render(w, c.page, 0)
		policy := w.Header().Get("Content-Security-Policy")
		if !strings.Contains(policy, c.has) || strings.Contains(policy, c.lacks) ||
			!strings.HasPrefix(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") {
			t.Errorf("%+v: %s", c.page, policy)
		}
		if w.Header().Get("Cache-Control") != "no-store" || w.Header().Get("Referrer-Policy") != "same-origin" {
			t.Errorf("%+v: %v", c.page, w.Header())
		}
	}
}

func TestABrokenBodySendsNoHalfPage(t *testing.T) {
	w := httptest.NewRecorder()
	New[int](`<p>half{{.Missing}}`).Render(w, Page{}, 0)
	if w.Code != http.StatusInternalServerError || strings.Contains(w.Body.String(), "half") {
		t.Errorf("%d: %s", w.Code, w.Body)
	}
}

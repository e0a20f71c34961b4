package oauth

import "testing"

func TestStoredClientsOfOneNameAreToldApart(t *testing.T) {
	r := startRelay(t)
	names := func() (all string) {
		for _, g := range r.Grants() {
			all += g.ClientName + "/" + g.ClaimedName + "; "
		}
		return all
	}
	for range 3 {
		r.claude().connect()
	}
	for _, g := range r.Grants() { // as the first release stored them
		r.grants.Edit(g.ID, func(g *grant) { g.rename("Claude") })
	}
	must(t, r.grants.Flush())
	r.restart()
	equal(t, "numbered", names(), "Claude (3)/Claude; Claude (2)/Claude; Claude/; ")

	newest := r.Grants()[0].ID
	for _, refused := range []string{"claude (2)", " \t"} {
		equal(t, "refused", r.RenameGrant(newest, refused) != nil, true)
	}
	must(t, r.RenameGrant(newest, " At\u202e work\n"))
	r.restart()
	equal(t, "renamed", names(), "At work/Claude; Claude (2)/Claude; Claude/; ")
}

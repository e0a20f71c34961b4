package build

import "testing"

func TestVersionsAreOrderedAsTheyWereReleased(t *testing.T) {
	ordered := []string{
		"v0.0.0-20260101000000-0123456789ab", "v0.0.0-20270101000000-00123456789a+dirty", "v1.0.0-rc.1", "v1.0.0-rc.1-4-gabcdef0",
		"v1.0.0", "v1.0.0-2-gabcdef0+dirty", "v1.0.0-10-g0123456", "v1.2.0", "v1.10.0",
	}
	for i, a := range ordered {
		for j, b := range ordered {
			if Newer(a, b) != (i > j) {
				t.Errorf("Newer(%s, %s) is %v", a, b, i <= j)
			}
		}
		if Newer(a, UnknownVersion) || Newer(UnknownVersion, a) || Newer(a, "") {
			t.Errorf("%s is ordered against an unknown version", a)
		}
	}
}

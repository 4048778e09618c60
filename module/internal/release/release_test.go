package release

import "testing"

var spellings = map[string]Version{
	"1.29.0": {1, 29, 0}, "\tv1.30 \n": {1, 30, 0}, "V1.29.0-rc.1": {1, 29, 0}, "v1.31.4+k3s1": {1, 31, 4},
	"v0.8.10_corp": {0, 8, 10},
	"":             {}, "latest": {}, "1": {}, "1.x": {}, "1.29.0.1": {}, "2024.01.15": {}, "-1.2": {},
	"1.99999999999999999999": {},
}

func TestParse(t *testing.T) {
	for text, want := range spellings {
		if got, err := Parse(text); got != want || (err != nil) != want.IsZero() {
			t.Errorf("%q gives %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestSpanComparesNumbers(t *testing.T) {
	span := Span{From: Version{0, 8, 9}, Until: Version{0, 9, 0}}
	for version, want := range map[Version]bool{{0, 8, 8}: false, {0, 8, 9}: true, {0, 8, 10}: true, {0, 9, 0}: false} {
		if span.Has(version) != want {
			t.Errorf("%s: want %t", version, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if version, err := Parse(text); err == nil {
			if again, err := Parse(version.String()); again != version || err != nil {
				t.Errorf("%q gives %s, which gives %s, %v", text, version, again, err)
			}
		}
	})
}

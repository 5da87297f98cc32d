package jsonscan

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"klaxon/enrich/internal/text"
)

// FuzzAgreesWithEncodingJSON checks the scanner on whatever the standard library accepts.
func FuzzAgreesWithEncodingJSON(f *testing.F) {
	f.Add(`{"a":"x\\\"\u00e9\ud83d\ude00\/\n", "b" : [1,{"c":"]"}],"d":-1.5e+3,"e":null,"f":{}}`)
	f.Fuzz(func(t *testing.T, object string) {
		var want map[string]json.RawMessage
		if json.Unmarshal([]byte(object), &want) != nil || want == nil || !utf8.ValidString(object) {
			return
		}
		var arena text.Arena
		got, scan := map[string]string{}, Scanner{Text: object}
		scan.Enter('{')
		for key, ok := scan.Key(); ok; key, ok = scan.Key() {
			got[arena.Unescape(key)] = scan.Value()
		}
		for key, value := range want {
			var content string
			isString := json.Unmarshal(value, &content) == nil && IsString(string(value))
			if strings.ContainsRune(key+content, utf8.RuneError) { // a lone surrogate, which we keep as written
				continue
			}
			if scan.Err == nil && (got[key] != string(value) || isString && Scalar(&arena, got[key]) != content) {
				t.Fatalf("%q is %s, want %s", key, got[key], value)
			}
		}
		if scan.Err != nil && strings.Count(object, "[")+strings.Count(object, "{") <= MaxDepth {
			t.Fatal(scan.Err)
		}
	})
}

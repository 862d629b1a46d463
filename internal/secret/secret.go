// Package secret finds credentials in text that is about to be shown or saved.
package secret

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const sensitive = `(?:passw(?:or)?d|secret|token|authorization|auth[_.-]?params|api[_-]?key|access[_-]?key|private[_-]?key|credentials?|cookie)`

// patterns capture a credential in their first group. They work on text that does not parse, unfinished strings included.
var patterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		// scheme://user:password@host
		regexp.MustCompile(`://[^\s'/:@]*:((?:[^\s']|'')+)@`),
		// The same as a whole string, in which the password may have spaces
		regexp.MustCompile(`'\w+://[^\s'/:@]*:([^']+)@`),
		// https://token@host
		regexp.MustCompile(`https?://([^\s'/:@?#]+)@`),
		// password = 'value', as an option or a named argument
		regexp.MustCompile(`(?i)(?:` + sensitive + `|headers?(?:[._][\w.-]+)?)['"]?\s*=>?\s*'((?:[^']|'')*)`),
		// PASSWORD 'value', as other dialects write it
		regexp.MustCompile(`(?i)passw(?:or)?d\s*:?\s+'((?:[^']|'')*)`),
		// An option's value in double quotes or none, which only its place after WITH tells from a column
		regexp.MustCompile(`(?i)\bWITH\s*\((?:[^')]|'[^']*')*?(?:` + sensitive + `|header\.[\w.-]+)['"]?\s*=\s*("[^"]*"|[^\s'",()]+)`),
		// password=''value'', in a connection string that is itself quoted
		regexp.MustCompile(`(?i)passw(?:or)?d\s*=\s*''([^\s',);][^']*)''`),
		// password=value, in a URL or a connection string
		regexp.MustCompile(`(?i)(?:` + sensitive + `|[?&](?:key|sig|signature))=([^\s'&]+)`),
		regexp.MustCompile(`(?i)\bBearer ([\w.~+/=-]{8,})`),
	}
})

// reference is a value that only names an environment variable.
var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:\w+ )?\$\{\w+\}$`) })

// places yields the start and end of each credential. They may overlap.
func places(text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for _, pattern := range patterns() {
			for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
				start, end := match[2], match[3]
				if start < end && !reference().MatchString(text[start:end]) && !yield(start, end) {
					return
				}
			}
		}
	}
}

// Find returns the credentials in text.
func Find(text string) []string {
	var found []string
	for start, end := range places(text) {
		found = append(found, text[start:end])
	}
	return found
}

// Mask replaces each byte of a credential with an asterisk, so that positions in the text stay as they were.
func Mask(text string) string {
	masked := []byte(text)
	for start, end := range places(text) {
		copy(masked[start:], strings.Repeat("*", end-start))
	}
	return string(masked)
}

// MaskQuoted masks the credentials in a message, and those of a statement that the message quotes.
func MaskQuoted(message, statement string) string {
	message = Mask(message)
	for _, credential := range Find(statement) {
		message = strings.NewReplacer("'"+credential+"'", "'***'", `"`+credential+`"`, `"***"`).Replace(message)
	}
	return message
}

// InOption reports whether a table's option may spell out a credential, rather than take it from the environment.
// It errs further towards yes than Find does.
func InOption(name, value string) bool {
	if name = strings.ToLower(name); reference().MatchString(value) {
		return false
	}
	if name == "url" {
		return strings.ContainsAny(value, "@=")
	}
	return slices.ContainsFunc([]string{"password", "token", "secret", "auth", "header"}, func(word string) bool { return strings.Contains(name, word) })
}

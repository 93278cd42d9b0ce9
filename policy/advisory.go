package policy

// advisoryRules only ever warn, and change no number.
var advisoryRules = []*rule{}

package manifest

const (
	maxFileBytes = 64 << 20
	// maxAliasBytes bounds what a file's aliases may add to it, once expanded.
	maxAliasBytes = 16 << 20
	// nodeBytes is added to the size of each value, so that aliases of empty values reach that limit too.
	nodeBytes = 16
	// maxValues bounds one document or item of a List, since each value takes some 500 bytes while it is parsed.
	// An object that the API server accepts has far fewer.
	maxValues = 500_000
	// largeBytes is the size from which a document is parsed only once, and never beside another such document.
	largeBytes = 256 << 10
	// batchSize is how many documents are parsed at once, before the limits are looked at again.
	batchSize = 512
	// maxProblems is how many problems are reported for a file before the rest of it is ignored.
	maxProblems = 100
)

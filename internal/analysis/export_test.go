package analysis

// The crafted inputs, for the tests that need package prose too.
var (
	Message  = message
	Logged   = logged
	Replayed = replayed
)

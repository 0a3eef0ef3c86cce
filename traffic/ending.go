package traffic

// The states that only a recording has. In both, the records of all ranks are cut
// at one instant, so what is open at their end proves no hang by itself.
const (
	Running State = "running" // the program has not ended yet
	Stopped State = "stopped" // the recording ended early, as on a full disk, and the program ran on
)

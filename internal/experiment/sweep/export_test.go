package sweep

import "testing"

// For the tests that also need render, which imports this package.
var (
	FakePlan = plan
	Costs    = costs
)

const Hang, Refuse = hang, refuse

func FakeSweep(cost func(string) float64) func(*testing.T, Plan) *Report {
	return (&fake{cost: cost}).mustSweep
}

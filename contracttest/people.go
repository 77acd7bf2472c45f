package contracttest

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/toolcontract/toolcontract/approval"
	"github.com/toolcontract/toolcontract/contract"
)

// Approve gives the request that a result waits for every vote that it lacks, and
// resends its call. The voters have the IDs "approver", "approver 2" and so on.
// It ends the test if there is no request.
func (h *Harness) Approve(result contract.Result) contract.Result {
	h.t.Helper()
	request := h.vote(result, "approver")
	for n := 2; n <= request.Needed && request.State == approval.Pending; n++ {
		request = h.vote(result, fmt.Sprint("approver ", n))
	}
	return h.Resend(result)
}

// Vote has one person approve the request that a result waits for, and resends its call.
func (h *Harness) Vote(result contract.Result, approver string) contract.Result {
	h.t.Helper()
	h.vote(result, approver)
	return h.Resend(result)
}

func (h *Harness) vote(result contract.Result, id string) (request approval.Request) {
	h.t.Helper()
	approver := h.approver(result, id)
	err := h.Executor.Approve(h.t.Context(), approver, result.Approval)
	if err == nil {
		request, err = h.Executor.Approval(h.t.Context(), approver, result.Approval)
	}
	if err != nil {
		h.t.Fatalf("contracttest: approving %s: %v", result.Name, err)
	}
	return request
}

// Amend has "approver" change the request that a result waits for, and resends
// its call, which then waits for the new request. changes is a JSON object. If
// the amendment is refused, that is the result's error, and the old request stays.
func (h *Harness) Amend(result contract.Result, changes string) contract.Result {
	h.t.Helper()
	if _, err := h.Executor.Amend(h.t.Context(), h.approver(result, "approver"), result.Approval, []byte(changes)); err != nil {
		return contract.Result{CallID: result.CallID, Name: result.Name, Err: err}
	}
	return h.Resend(result)
}

// Await sweeps, waits until a result's call is worth sending again, and resends it.
// It takes as long as the wait does, so use it under testing/synctest.
func (h *Harness) Await(result contract.Result) contract.Result {
	h.t.Helper()
	if !result.Waiting {
		h.t.Fatalf("want a call that waits, but %s", account(result))
	}
	ctx, stop := context.WithCancel(h.t.Context())
	var sweeping sync.WaitGroup
	sweeping.Go(func() { _ = h.Executor.SweepEvery(ctx, time.Second) }) // It fails only on a bad interval.
	err := h.Executor.Await(ctx, h.origin(result).caller, result)
	stop()
	if sweeping.Wait(); err != nil {
		h.t.Fatalf("contracttest: waiting for %s: %v", result.Name, err)
	}
	return h.Resend(result)
}

// approver returns someone who may decide the requests of every tool, since that of a result may be a child's.
func (h *Harness) approver(result contract.Result, id string) contract.Caller {
	h.t.Helper()
	if result.Approval == "" {
		h.t.Fatalf("want a call that waits for approval, but %s", account(result))
	}
	approver := contract.Caller{ID: id, Tenant: h.origin(result).caller.Tenant}
	for name := range h.faults.roots {
		approver.Scopes = append(approver.Scopes, "approve:"+name)
	}
	return approver
}

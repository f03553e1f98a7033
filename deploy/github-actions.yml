# Copy this to .github/workflows/access.yml in the repository that holds regrant.yaml. It needs:
#   the variables REGRANT_GIT and REGRANT_REV: the repository and the commit to install regrant from
#   the variable REGRANT_APPLY_LOGIN: the name of the login that applies
#   an environment `review`, whose secret DATABASE_URL is for a read-only login: one that can connect and no more
#   an environment `production`, whose secret DATABASE_URL is for the login that applies, with any other secrets that
#     the policy names. Limit its deployment branches to main: a pull request can edit this file.
name: Access

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"

permissions: {}

env:
  GH_REPO: ${{ github.repository }}

jobs:
  review:
    # A fork's pull request gets no secrets.
    if: ${{ github.event_name == 'pull_request' && !github.event.pull_request.head.repo.fork }}
    runs-on: ubuntu-latest
    environment: review
    timeout-minutes: 30
    concurrency: access-review-${{ github.ref }}
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        id: cache
        with:
          path: ~/.cargo/bin/regrant
          key: regrant-${{ runner.os }}-${{ vars.REGRANT_REV }}
      - name: Install regrant
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          GIT: ${{ vars.REGRANT_GIT }}
          REV: ${{ vars.REGRANT_REV }}
        run: cargo install --locked --git "$GIT" --rev "$REV" regrant

      - name: Plan, for the login that will apply
        env:
          DATABASE_URL: ${{ secrets.DATABASE_URL }}
          APPLY_LOGIN: ${{ vars.REGRANT_APPLY_LOGIN }}
        run: regrant plan --for-login "$APPLY_LOGIN" --format markdown --out plan.json > plan.md
      # An earlier commit's plan must not stay in view as if it were this one's.
      - name: Replace the comment with the plan, or with why there is none
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          test -s plan.md || echo "regrant did not run, so this commit has no plan. See the job's log." > plan.md
          gh pr comment "$NUMBER" --body-file plan.md --edit-last --create-if-none
      # A plan that exits with 3 or 4 fails the check, but is saved, and applies if it is merged all the same.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: plan
          path: plan.json
          if-no-files-found: ignore

  production:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    environment: production
    timeout-minutes: 30
    # Applies run one at a time, and none is cancelled half-way.
    concurrency: access-${{ github.event_name }}
    permissions:
      actions: read
      contents: read
      pull-requests: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        id: cache
        with:
          path: ~/.cargo/bin/regrant
          key: regrant-${{ runner.os }}-${{ vars.REGRANT_REV }}
      - name: Install regrant
        if: steps.cache.outputs.cache-hit != 'true'
        env:
          GIT: ${{ vars.REGRANT_GIT }}
          REV: ${{ vars.REGRANT_REV }}
        run: cargo install --locked --git "$GIT" --rev "$REV" regrant

      - name: Fetch the plan that was reviewed
        if: github.event_name == 'push'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          head=$(gh api "repos/$GH_REPO/commits/$GITHUB_SHA/pulls" --jq '.[0].head.sha // empty')
          run=$(gh run list --workflow "$GITHUB_WORKFLOW" --commit "${head:?no pull request has this commit}" \
            --event pull_request --status completed --limit 1 --json databaseId --jq '.[].databaseId')
          gh run download "${run:?the pull request has no plan}" --name plan --dir "$RUNNER_TEMP"
      - name: Apply it, unless it is stale
        id: apply
        if: github.event_name == 'push'
        env:
          DATABASE_URL: ${{ secrets.DATABASE_URL }}
        run: regrant apply "$RUNNER_TEMP/plan.json" --yes --format json > record.json
      - uses: actions/upload-artifact@v4
        if: ${{ always() && steps.apply.outcome != 'skipped' }}
        with:
          name: record
          path: record.json

      - name: Fail on drift
        if: github.event_name == 'schedule'
        env:
          DATABASE_URL: ${{ secrets.DATABASE_URL }}
        run: regrant plan --exit-code --keep-going --format markdown >> "$GITHUB_STEP_SUMMARY"

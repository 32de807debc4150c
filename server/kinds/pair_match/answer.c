#include "kinds/pair_match/answer.h"

#include <stdlib.h>

struct match_answer *answer_begin(struct run *run, struct job *job, uint32_t first_row,
                                  uint32_t rows)
{
    const struct match *match = job->plan;
    if (!run_ok(run))
        return NULL;
    struct match_answer *answer = calloc(1, match->output->answer_size);
    if (!answer) {
        error_memory(&run->error);
        return NULL;
    }
    *answer = (struct match_answer){
        .run = run, .job = job, .match = match, .first_row = first_row, .rows = rows};
    if (!match->output->begin || match->output->begin(answer))
        return answer;
    answer_free(answer);
    return NULL;
}

void answer_free(struct match_answer *answer)
{
    if (answer && answer->match->output->release)
        answer->match->output->release(answer);
    free(answer);
}

// The verbs that take LO and HI, printed as the daemon would print them.
#include <endian.h>
#include <stdlib.h>
#include <sys/random.h>

#include "client/cli/terminal_output.h"
#include "daemon/api/decimal.h"

enum { BLOCK_PRIMES = 4096, MAX_DRAWS = 1000000 };

struct range_job {
    primed_client *client;
    const struct command *command;
    uint64_t lo, hi;
    bool json;
    uint64_t listed; // primes so far, counting each member of a tuplet
};

static void begin_object(const struct range_job *job, const char *rest) {
    if (job->json) {
        output_field('{', "lo", job->lo);
        output_field(',', "hi", job->hi);
        output_text(rest);
    }
}

static void print_block(struct range_job *job, const uint64_t *primes, const size_t count) {
    static char text[BLOCK_PRIMES * (DECIMAL_MAX_DIGITS + sizeof ",\"\"") + DECIMAL_LIST_SLACK];
    const uint32_t tuplet = job->command->options.tuplet;
    if (job->command->format == FORMAT_BINARY) {
        static uint64_t words[BLOCK_PRIMES];
        for (size_t i = 0; i < count; i++) {
            words[i] = htole64(primes[i]);
        }
        output_bytes((const char *)words, count * sizeof *words);
    } else if (tuplet) {
        for (uint64_t at = job->listed; at < job->listed + count; at++) {
            const char *opening = !job->json ? "(" : at == 0 ? "[\"" : ",[\"";
            output_text(at % tuplet == 0 ? opening : job->json ? "\",\"" : ", ");
            output_number(primes[at - job->listed]);
            output_text((at + 1) % tuplet != 0 ? "" : job->json ? "\"]" : ")\n");
        }
    } else {
        const char *start = text + (job->json && job->listed == 0); // no comma before the first
        const char *end = decimal_write_list(text, primes, count, job->json ? ",\"" : "",
                                             job->json ? "\"" : "\n");
        output_bytes(start, (size_t)(end - start));
    }
    job->listed += count;
}

static void print_list(struct range_job *job, const uint64_t *primes, const size_t count) {
    for (size_t done = 0; done < count; done += BLOCK_PRIMES) {
        print_block(job, primes + done, count - done < BLOCK_PRIMES ? count - done : BLOCK_PRIMES);
    }
}

static primed_status list_primes(struct range_job *job) {
    primed_options options = job->command->options;
    const uint64_t width = options.tuplet ? options.tuplet : 1;
    const uint64_t limit = options.limit ? options.limit : UINT64_MAX;
    // JSON says where to go on from, which takes one more than is shown.
    options.limit += job->json && limit < UINT64_MAX;

    primed_iterator *iterator;
    primed_status status = primed_iterator_open(job->client, job->lo, job->hi, &options, &iterator);
    if (status != PRIMED_OK) {
        return status;
    }
    begin_object(job, ",\"primes\":[");
    uint64_t next = 0;
    const uint64_t *primes;
    size_t count;
    while (output_flush() &&
           (status = primed_iterator_read(iterator, &primes, &count)) == PRIMED_OK) {
        const uint64_t room = limit - job->listed / width;
        if (count / width > room) {
            count = (size_t)(room * width);
            next = primes[count];
        }
        print_list(job, primes, count);
    }
    primed_iterator_close(iterator);
    if (status == PRIMED_END && job->json) {
        output_text("]");
        output_field(',', "count", job->listed / width);
        if (next) {
            output_field(',', "next", next);
        }
        output_text("}\n");
    }
    return status == PRIMED_END ? PRIMED_OK : status;
}

static primed_status print_count(const struct range_job *job) {
    const primed_options *options = &job->command->options;
    uint64_t count;
    const primed_status status = primed_count(job->client, job->lo, job->hi, options, &count);
    if (status == PRIMED_OK) {
        begin_object(job, ",\"count\":\"");
        output_number(count);
        output_text(!job->json ? "\n" : options->verify ? "\",\"verified\":true}\n" : "\"}\n");
    }
    return status;
}

static primed_status print_sum(const struct range_job *job) {
    primed_total sum;
    const primed_status status =
        primed_sum(job->client, job->lo, job->hi, &job->command->options, &sum);
    if (status == PRIMED_OK) {
        begin_object(job, ",\"sum\":\"");
        output_text(sum.decimal);
        output_text(job->json ? "\"}\n" : "\n");
    }
    return status;
}

static primed_status print_gaps(const struct range_job *job) {
    primed_gap_list list;
    const primed_status status = primed_gaps(job->client, job->lo, job->hi, &list);
    if (status != PRIMED_OK) {
        return status;
    }
    begin_object(job, ",\"gaps\":[");
    for (size_t i = 0; i < list.count; i++) {
        output_text(!job->json ? "" : i == 0 ? "{\"prime\":\"" : ",{\"prime\":\"");
        output_number(list.primes[i]);
        output_text(job->json ? "\",\"gap\":" : " ");
        output_number(list.gaps[i]);
        output_text(job->json ? "}" : "\n");
    }
    output_text(job->json ? "]}\n" : "");
    return PRIMED_OK;
}

static enum exit_code print_draws(struct range_job *job) {
    static uint64_t primes[MAX_DRAWS];
    const struct command *command = job->command;
    uint64_t seed = command->seed;
    if (command->count > MAX_DRAWS) {
        complain("--count takes at most %d", MAX_DRAWS);
        return EXIT_TROUBLE;
    }
    // Chosen here, so that JSON can show the seed that repeats these draws.
    if (!command->has_seed && getrandom(&seed, sizeof seed, 0) != sizeof seed) {
        complain("the system gave no random seed; pass --seed");
        return EXIT_TROUBLE;
    }
    const size_t count = (size_t)command->count;
    const primed_status status = primed_random(job->client, job->lo, job->hi, &seed, count, primes);
    if (status != PRIMED_OK) {
        return report_failure(job->client, status);
    }
    if (job->json) {
        begin_object(job, "");
        output_field(',', "seed", seed);
        output_text(",\"primes\":[");
    }
    print_list(job, primes, count);
    output_text(job->json ? "]}\n" : "");
    return EXIT_YES;
}

enum exit_code run_range(primed_client *client, const struct command *command) {
    struct range_job job = {
        .client = client, .command = command, .json = command->format == FORMAT_JSON};
    if (!command_number("LO", command->operands[0], &job.lo) ||
        !command_number("HI", command->operands[1], &job.hi)) {
        return EXIT_TROUBLE;
    }
    if (command->verb == VERB_RANDOM) {
        return print_draws(&job);
    }
    const primed_status status = command->verb == VERB_PRIMES  ? list_primes(&job)
                                 : command->verb == VERB_COUNT ? print_count(&job)
                                 : command->verb == VERB_SUM   ? print_sum(&job)
                                                               : print_gaps(&job);
    return status == PRIMED_OK ? EXIT_YES : report_failure(client, status);
}
